#include "datafs/formats/archive/libarchive.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t archive_block = std::size_t{1} << 16;

}  // namespace

ArchiveReader::ArchiveReader(InputFile file, std::initializer_list<int (*)(archive*)> supports)
    : file_(std::move(file)), reader_(archive_read_new(), archive_read_free) {
  if (!reader_) throw std::bad_alloc();
  for (const auto support : supports) support(reader_.get());
  if (archive_read_open2(reader_.get(), this, nullptr, give_block, skip_bytes, nullptr) < ARCHIVE_WARN) fail_reading();
}

la_ssize_t ArchiveReader::give_block(archive* /*reader*/, void* self, const void** block) {
  auto& me = *static_cast<ArchiveReader*>(self);
  try {
    me.block_ = me.file_.read(me.offset_, std::min<std::uint64_t>(archive_block, me.file_.size() - me.offset_));
  } catch (...) {
    me.failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
  me.offset_ += me.block_.size();
  *block = me.block_.data();
  return static_cast<la_ssize_t>(me.block_.size());
}

la_int64_t ArchiveReader::skip_bytes(archive* /*reader*/, void* self, la_int64_t count) {
  auto& me = *static_cast<ArchiveReader*>(self);
  const std::uint64_t skipped = std::min(static_cast<std::uint64_t>(count), me.file_.size() - me.offset_);
  me.offset_ += skipped;
  return static_cast<la_int64_t>(skipped);
}

void ArchiveReader::fail_reading() const {
  if (failure_) std::rethrow_exception(failure_);
  const char* reason = archive_error_string(reader_.get());
  fail(Errc::damaged, "it is damaged or cut short ({})", reason != nullptr ? reason : "it ends early");
}

archive_entry* ArchiveReader::next() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader_.get(), &entry);
  if (status == ARCHIVE_EOF) return nullptr;
  // A warning is about a name that the locale cannot show, whose bytes are still there.
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail_reading();
  return entry;
}

std::uint64_t ArchiveReader::position() const {
  return static_cast<std::uint64_t>(archive_filter_bytes(reader_.get(), 0));
}

void ArchiveReader::copy_to(Sink& sink) {
  std::string block(archive_block, '\0');
  for (;;) {
    const la_ssize_t size = archive_read_data(reader_.get(), block.data(), block.size());
    if (size < 0) fail_reading();
    if (size == 0) return;
    sink.write({block.data(), static_cast<std::size_t>(size)});
  }
}

}  // namespace datafs::detail

#include "datafs/formats/archive/libarchive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <unordered_map>

namespace datafs::detail {
namespace {

constexpr std::size_t archive_block = std::size_t{1} << 16;

class ArchiveReader {
 public:
  /// Each of `supports` is one of libarchive's `archive_read_support_…`.
  ArchiveReader(InputFile file, std::initializer_list<int (*)(archive*)> supports);

  /// Null at the end.
  archive_entry* next();
  /// Where the content of that entry starts.
  std::uint64_t position() const;
  /// Writes its content.
  void copy_to(Sink& sink);

 private:
  static la_ssize_t give_block(archive* reader, void* self, const void** block);
  static la_int64_t skip_bytes(archive* reader, void* self, la_int64_t count);
  [[noreturn]] void fail_reading() const;

  InputFile file_;
  std::uint64_t offset_ = 0;
  std::string block_;
  std::exception_ptr failure_;  // of reading the file, which must not pass through C
  std::unique_ptr<archive, int (*)(archive*)> reader_;
};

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

TarMembers tar_members(const InputFile& file) {
  ArchiveReader reader(file, {archive_read_support_format_tar, archive_read_support_format_empty});
  TarMembers members;
  std::unordered_map<std::string, std::size_t> places;
  while (archive_entry* entry = reader.next()) {
    const char* path = archive_entry_pathname(entry);
    if (path == nullptr || archive_entry_filetype(entry) == AE_IFDIR) continue;
    const std::string name = path;
    const std::string label =
        (Path(file.name()) / name.substr(std::min(name.find_first_not_of('/'), name.size()))).string();
    const char* link = archive_entry_hardlink(entry);
    if (link != nullptr && places.contains(link)) {
      const InputFile target = members[places[link]].second;
      members.emplace_back(name, target.part(label, 0, target.size()));
    } else if (link == nullptr && archive_entry_filetype(entry) == AE_IFREG && archive_entry_sparse_count(entry) == 0) {
      members.emplace_back(name,
                           file.part(label, reader.position(), static_cast<std::uint64_t>(archive_entry_size(entry))));
    } else {
      file.warn(fmt::format("'{}' is left out: it is a symbolic link, or a sparse or special file", label));
      continue;
    }
    places[name] = members.size() - 1;
  }
  return members;
}

void unpack_bzip2_or_xz(const InputFile& file, Sink& sink) {
  ArchiveReader reader(file, {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                              archive_read_support_format_raw, archive_read_support_format_empty});
  if (reader.next() != nullptr) reader.copy_to(sink);
}

}  // namespace
}  // namespace datafs::detail

const datafs::detail::LibarchiveModule datafs_libarchive = {datafs::detail::tar_members,
                                                            datafs::detail::unpack_bzip2_or_xz};

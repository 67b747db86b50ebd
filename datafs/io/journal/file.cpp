#include "datafs/io/journal/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {
namespace {

constexpr std::array<char, 8> journal_magic = {'d', 'a', 't', 'a', 'f', 's', 'J', '\n'};

// Both end in the checksum of what comes before it in them.
struct FileHeader {
  std::array<char, 8> start = journal_magic;
  std::uint64_t synced = 0;  // this much of the file has been on disk, so less is damage
  std::uint32_t version = 0;
  std::uint32_t crc = 0;
};

struct RecordHeader {
  std::uint64_t size = 0;
  std::uint64_t base = 0;
  std::uint32_t first = 0;
  std::uint32_t crc = 0;
};

template <class T>
std::string_view bytes_of(const T& x) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char*>(&x), sizeof x};
}

// A record's checksums go on from the record before, so that leftovers of a failed write never pass for records.
template <class Header>
std::uint32_t crc_of(const Header& header, std::uint32_t before) {
  return crc32_of(bytes_of(header).substr(0, sizeof header - sizeof header.crc), before);
}

template <class T>
T read_at(const Reader& reader, std::uint64_t offset) {
  T x{};
  reader.read(offset, {reinterpret_cast<char*>(&x), sizeof x});
  return x;
}

FileHeader file_header(std::uint64_t synced, int version) {
  FileHeader header{.synced = synced, .version = static_cast<std::uint32_t>(version)};
  header.crc = crc_of(header, 0);
  return header;
}

bool has_record_ending(const Fd& file, std::uint64_t end, std::uint32_t crc) {
  if (end <= sizeof(FileHeader)) return true;
  std::uint32_t found = 0;
  return pread(file.get(), &found, sizeof found, static_cast<off_t>(end - sizeof found)) == sizeof found &&
         found == crc;
}

class SummingSink final : public Sink {
 public:
  SummingSink(Sink& sink, std::uint32_t crc) : crc(crc), sink_(sink) {}
  void write_at(std::uint64_t /*offset*/, std::string_view bytes) override {
    crc = crc32_of(bytes, crc);
    sink_.write(bytes);
  }
  std::uint32_t crc;

 private:
  Sink& sink_;
};

std::uint32_t write_record(Sink& sink, RecordLabel label, std::span<const RecordPiece> pieces, std::uint32_t last_crc) {
  RecordHeader header{0, label.base, label.first ? 1U : 0U};
  for (const RecordPiece& piece : pieces) header.size += piece.size;
  header.crc = crc_of(header, last_crc);
  sink.write(bytes_of(header));
  SummingSink content(sink, header.crc);
  for (const RecordPiece& piece : pieces) piece.make()->write_to(content);
  if (content.position != header.size) fail(Errc::damaged, "a value's file has changed since it was opened");
  sink.write(bytes_of(content.crc));
  return content.crc;
}

}  // namespace

fs::path journal_path(const fs::path& snapshot) {
  std::error_code error;
  fs::path real = fs::is_symlink(snapshot, error) ? fs::weakly_canonical(snapshot, error) : snapshot;
  return real += ".journal";
}

JournalWriter::JournalWriter(const fs::path& path, RecordLabel label, std::span<const RecordPiece> pieces)
    : version_(label.version) {
  Replacement file(path);
  file.sink().write(bytes_of(FileHeader()));
  last_crc_ = write_record(file.sink(), label, pieces, 0);
  end_ = file.sink().position;
  file.sink().write_at(0, bytes_of(file_header(end_, version_)));
  file.rename();
  file_ = std::move(file.sink().file());
}

JournalWriter::JournalWriter(const fs::path& path, const JournalReader& reader)
    : file_(::open(path.c_str(), O_RDWR | O_CLOEXEC)),
      end_(std::max(reader.offset_, sizeof(FileHeader))),
      last_crc_(reader.last_crc_),
      version_(reader.version_) {}

void JournalWriter::append(RecordLabel label, std::span<const RecordPiece> pieces) {
  FileSink sink(Fd(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)), false);
  sink.position = end_;
  const std::uint32_t crc = write_record(sink, label, pieces, last_crc_);
  sink.sync();
  version_ = std::max(version_, label.version);
  // The next sync carries this, and until then it only understates.
  disk().write(file_, 0, bytes_of(file_header(sink.position, version_)));
  end_ = sink.position;
  last_crc_ = crc;
}

bool JournalWriter::is_current(const fs::path& path) const {
  return file_.is_at(path) && has_record_ending(file_, end_, last_crc_);
}

std::optional<JournalReader> JournalReader::open(const fs::path& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0 && (errno == ENOENT || errno == ENAMETOOLONG)) return std::nullopt;
  return doing("read", path.string(), [&] { return JournalReader(Fd(file)); });
}

std::optional<std::string> JournalReader::read_more(const std::function<void(RecordLabel, const Bytes&)>& use) {
  // The header comes before the size, so that it never speaks of more than is there. It may be caught half rewritten.
  FileHeader header;
  bool sound = false;
  for (int tries = 0; tries < 3 && !sound; ++tries) {
    sound = pread(file_->get(), &header, sizeof header, 0) == sizeof header && header.start == journal_magic &&
            header.crc == crc_of(header, 0);
  }
  if (!sound) return "its header is damaged";
  check_version(header.version);
  version_ = static_cast<int>(header.version);
  struct stat status {};
  if (fstat(file_->get(), &status) != 0) fail_errno();
  modified_ = time_of(status);
  const Reader reader(file_, static_cast<std::uint64_t>(status.st_size));

  constexpr std::size_t framing = sizeof(RecordHeader) + sizeof last_crc_;
  for (offset_ = std::max(offset_, sizeof header); offset_ + framing <= reader.size();) {
    const auto record = read_at<RecordHeader>(reader, offset_);
    if (record.crc != crc_of(record, last_crc_) || record.size > reader.size() - offset_ - framing) break;
    const Bytes content = reader.read(offset_ + sizeof record, record.size);
    const std::uint32_t crc = crc32_of(content.view(), record.crc);
    if (crc != read_at<std::uint32_t>(reader, offset_ + sizeof record + record.size)) break;
    use({record.base, record.first != 0}, content);
    offset_ += framing + record.size;
    last_crc_ = crc;
  }
  if (offset_ >= header.synced) return std::nullopt;
  return fmt::format("it is damaged or cut short from byte {} of {}", offset_, header.synced);
}

bool JournalReader::is_current(const fs::path& path) const {
  return file_->is_at(path) && has_record_ending(*file_, offset_, last_crc_);
}

void publish_snapshot(Replacement& file, std::uint64_t digest) {
  const fs::path path = journal_path(file.target());
  auto old = JournalReader::open(path);
  if (old) {
    file.sink().sync();
    old->read_more([](RecordLabel, const Bytes&) {});
    const RecordPiece nothing{3, [] { return content_of({Bytes::copy("[]\n")}); }};
    JournalWriter(path, *old).append({digest, true}, {&nothing, 1});
  }
  file.publish();
  if (old) disk().remove(path);
}

}  // namespace datafs::detail

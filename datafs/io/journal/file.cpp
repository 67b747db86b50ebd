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
  std::uint32_t flags = 0;
  std::uint32_t crc = 0;
};

constexpr std::uint32_t first_flag = 1, room_flag = 2, checkpoint_flag = 4, restated_flag = 8;
constexpr std::size_t framing = sizeof(RecordHeader) + sizeof(std::uint32_t);
constexpr std::string_view no_changes = "[]\n";

// From version 3 on, a record's content ends in `JournalProgress::start`.
struct Trailer {
  std::uint64_t offset = 0;
  std::uint32_t crc = 0;
  std::uint32_t unused = 0;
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

// The header may be caught half rewritten.
std::optional<FileHeader> read_file_header(const Fd& file) {
  FileHeader header;
  for (int tries = 0; tries < 3; ++tries) {
    if (pread(file.get(), &header, sizeof header, 0) == sizeof header && header.start == journal_magic &&
        header.crc == crc_of(header, 0))
      return header;
  }
  return std::nullopt;
}

int version_for(const RecordLabel& label, const RecordContent& content) {
  const bool is_of_long_run = label.is_checkpoint || label.is_restated || content.reserved != 0;
  return std::max({label.version, content.format_version, is_of_long_run ? long_run_version : 1});
}

// Reserves the room, which stays a hole until it is used, and writes what is placed. Returns the mark after it.
JournalMark write_room(const Fd& file, JournalMark at, const RecordContent& content) {
  constexpr std::size_t step = std::size_t{4} << 20;
  if (content.reserved != 0) {
    RecordHeader header{.size = content.reserved, .flags = room_flag};
    header.crc = crc_of(header, at.crc);
    disk().write(file, at.offset, bytes_of(header));
    disk().write(file, at.offset + sizeof header + header.size, bytes_of(header.crc));
    at = {at.offset + framing + header.size, header.crc};
  }
  for (const auto& [position, bytes] : content.placed) {
    for (std::size_t done = 0; done < bytes.size(); done += step) {
      const std::string_view piece = bytes.view().substr(done, step);
      disk().write(file, position + done, piece);
      sync_file_range(file.get(), static_cast<off_t>(position + done), std::ssize(piece), SYNC_FILE_RANGE_WRITE);
    }
  }
  return at;
}

void write_record(Sink& sink, const RecordLabel& label, const RecordContent& content, JournalProgress& progress) {
  progress.begin(label);
  const bool has_trailer = progress.version >= long_run_version;
  RecordHeader header{has_trailer ? sizeof(Trailer) : 0, label.base,
                      (label.first ? first_flag : 0) | (label.is_checkpoint ? checkpoint_flag : 0) |
                          (label.is_restated ? restated_flag : 0)};
  for (const RecordPiece& piece : content.pieces) header.size += piece.size;
  header.crc = crc_of(header, progress.end.crc);
  sink.position = progress.end.offset;
  sink.write(bytes_of(header));
  SummingSink summed(sink, header.crc);
  for (const RecordPiece& piece : content.pieces) piece.make()->write_to(summed);
  if (has_trailer) summed.write(bytes_of(Trailer{progress.start.offset, progress.start.crc}));
  if (summed.position != header.size) fail(Errc::damaged, "a value's file has changed since it was opened");
  sink.write(bytes_of(summed.crc));
  progress.end = {sink.position, summed.crc};
}

}  // namespace

RecordContent empty_record() {
  return {{{no_changes.size(), [] { return content_of({Bytes::copy(no_changes)}); }}}};
}

void JournalProgress::begin(const RecordLabel& label) {
  ++records_since_start;
  const std::optional<JournalMark> before = std::exchange(restated_checkpoint, std::nullopt);
  if (label.is_restated && label.is_checkpoint) {
    restated_checkpoint = end;
  } else if (label.first) {
    start = label.is_restated ? before.value_or(end) : end;
    records_since_start = 0;
  }
}

fs::path journal_path(const fs::path& snapshot) {
  std::error_code error;
  fs::path real = fs::is_symlink(snapshot, error) ? fs::weakly_canonical(snapshot, error) : snapshot;
  return real += ".journal";
}

JournalWriter::JournalWriter(const fs::path& path, RecordLabel label, const RecordContent& content)
    : progress_{.version = version_for(label, content)} {
  Replacement file(path);
  progress_.end = write_room(file.sink().file(), {sizeof(FileHeader)}, content);
  if (content.reserved == 0) file.sink().write(bytes_of(FileHeader()));
  write_record(file.sink(), label, content, progress_);
  file.sink().write_at(0, bytes_of(file_header(size(), progress_.version)));
  file.rename();
  file_ = std::move(file.sink().file());
}

JournalWriter::JournalWriter(const fs::path& path, const JournalReader& reader)
    : file_(::open(path.c_str(), O_RDWR | O_CLOEXEC)), progress_(reader.progress_) {}

// 1. A record that failed is made unreadable, since its room is about to be used again.
// 2. The version rises before an older reader can meet what it does not know.
// 3. Large values are on disk before the record that speaks of them, so a reader need not check them to trust it.
// 4. The record. A crash before its end leaves the journal as it was.
void JournalWriter::append(RecordLabel label, const RecordContent& content) {
  if (std::exchange(has_failed_, true) && !content.placed.empty()) {
    disk().write(file_, size(), bytes_of(RecordHeader{.crc = ~crc_of(RecordHeader(), progress_.end.crc)}));
    disk().sync(file_);
  }
  JournalProgress next = progress_;
  next.version = std::max(next.version, version_for(label, content));
  if (next.version >= long_run_version && progress_.version < long_run_version)
    disk().write(file_, 0, bytes_of(file_header(size(), next.version)));
  next.end = write_room(file_, next.end, content);
  if (!content.placed.empty()) disk().sync(file_);
  FileSink sink(Fd(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)), false);
  write_record(sink, label, content, next);
  sink.sync();
  // The next sync carries this, and until then it only understates.
  disk().write(file_, 0, bytes_of(file_header(next.end.offset, next.version)));
  progress_ = next;
  has_failed_ = false;
}

bool JournalWriter::is_current(const fs::path& path) const {
  return file_.is_at(path) && has_record_ending(file_, size(), progress_.end.crc);
}

std::uint64_t JournalWriter::next_room() const { return size() + sizeof(RecordHeader); }
std::uint64_t JournalWriter::first_room() { return sizeof(FileHeader) + sizeof(RecordHeader); }

JournalReader::JournalReader(Fd file) : file_(std::make_shared<Fd>(std::move(file))), progress_{{sizeof(FileHeader)}} {}

std::optional<JournalReader> JournalReader::open(const fs::path& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0 && (errno == ENOENT || errno == ENAMETOOLONG)) return std::nullopt;
  return doing("read", path.string(), [&] { return JournalReader(Fd(file)); });
}

void JournalReader::seek_start(std::uint64_t base) {
  progress_ = {{sizeof(FileHeader)}};
  const std::optional<FileHeader> header = read_file_header(*file_);
  if (!header || header->version < long_run_version) return;
  const auto fetch = [&](auto& x, std::uint64_t offset) {
    return pread(file_->get(), &x, sizeof x, static_cast<off_t>(offset)) == sizeof x;
  };
  Trailer trailer;
  RecordHeader record;
  if (!fetch(trailer, header->synced - sizeof trailer - sizeof record.crc) || !fetch(record, trailer.offset)) return;
  if (record.crc == crc_of(record, trailer.crc) && record.base == base && (record.flags & first_flag) != 0)
    progress_.end = {trailer.offset, trailer.crc};
}

std::optional<std::string> JournalReader::read_more(const std::function<void(RecordLabel, const Bytes&)>& use) {
  // The header comes before the size, so that it never speaks of more than is there.
  const std::optional<FileHeader> header = read_file_header(*file_);
  if (!header) return "its header is damaged";
  check_version(header->version);
  progress_.version = static_cast<int>(header->version);
  struct stat status {};
  if (fstat(file_->get(), &status) != 0) fail_errno();
  modified_ = time_of(status);
  const Reader reader(file_, static_cast<std::uint64_t>(status.st_size));

  for (JournalMark& at = progress_.end; at.offset + framing <= reader.size();) {
    const auto record = read_at<RecordHeader>(reader, at.offset);
    if (record.crc != crc_of(record, at.crc) || record.size > reader.size() - at.offset - framing) break;
    const bool is_room = (record.flags & room_flag) != 0;
    const Bytes content = is_room ? Bytes() : reader.read(at.offset + sizeof record, record.size);
    const std::uint32_t crc = is_room ? record.crc : crc32_of(content.view(), record.crc);
    if (crc != read_at<std::uint32_t>(reader, at.offset + sizeof record + record.size)) break;
    if (!is_room) {
      const RecordLabel label{record.base, (record.flags & first_flag) != 0, progress_.version,
                              (record.flags & checkpoint_flag) != 0, (record.flags & restated_flag) != 0};
      use(label, content);
      progress_.begin(label);
    }
    at = {at.offset + framing + record.size, crc};
  }
  if (progress_.end.offset >= header->synced) return std::nullopt;
  return fmt::format("it is damaged or cut short from byte {} of {}", progress_.end.offset, header->synced);
}

bool JournalReader::is_current(const fs::path& path) const {
  return file_->is_at(path) && has_record_ending(*file_, progress_.end.offset, progress_.end.crc);
}

void publish_snapshot(Replacement& file, std::uint64_t digest, bool removes_journal) {
  const fs::path path = journal_path(file.target());
  unshare_journal(path);
  auto old = JournalReader::open(path);
  if (old) {
    file.sink().sync();
    old->read_more([](RecordLabel, const Bytes&) {});
    JournalWriter(path, *old).append({digest, true}, empty_record());
  }
  file.publish();
  if (old && removes_journal) disk().remove(path);
}

void unshare_journal(const fs::path& path) {
  constexpr std::uint64_t step = std::uint64_t{1} << 20;
  std::error_code error;
  if (fs::hard_link_count(path, error) <= 1 || error) return;
  const Reader shared = disk_file(path, Import({.map = false}))->open();
  Replacement own(path);
  for (std::uint64_t at = 0; at < shared.size(); at += step)
    own.sink().write(shared.read(at, std::min(step, shared.size() - at)).view());
  own.publish();
}

bool is_empty_journal(const fs::path& path) {
  std::error_code ignored;
  return fs::file_size(path, ignored) <= sizeof(FileHeader) + 2 * (framing + no_changes.size());
}

}  // namespace datafs::detail

#include "datafs/io/journal/journal_reader.hpp"

#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/zip/records.hpp"

namespace datafs::detail {
namespace {

// It may be caught half rewritten.
std::optional<JournalHeader> journal_header_at(const Reader& file, std::uint64_t origin) {
  if (origin > file.size() || file.size() - origin < sizeof(JournalHeader)) return std::nullopt;
  for (int tries = 0; tries < 3; ++tries) {
    const auto header = number_at<JournalHeader>(file.read(origin, sizeof(JournalHeader)).view(), 0);
    if (header.is_sound() && journal_origin(header.snapshot_size) == origin) return header;
    if (header.start != JournalHeader::magic) break;
  }
  return std::nullopt;
}

std::optional<JournalHeader> search_journal_header(const Reader& file) {
  for (std::uint64_t origin = journal_page; origin < file.size(); origin = journal_origin(origin + 1)) {
    if (const auto header = journal_header_at(file, origin)) return header;
  }
  return std::nullopt;
}

// Reads ahead, since most records are short.
class RecordWindow {
 public:
  explicit RecordWindow(const Reader& file) : file_(file) {}

  bool has(std::uint64_t offset, std::uint64_t size) const {
    return offset <= file_.size() && size <= file_.size() - offset;
  }
  Bytes read(std::uint64_t offset, std::uint64_t size) {
    constexpr std::uint64_t ahead = 32 << 10;
    if (offset < offset_ || offset + size > offset_ + bytes_.size()) {
      Buffer buffer(std::min(std::max(size, ahead), file_.size() - offset));
      file_.read(offset, {buffer.edit(), buffer.size()});
      bytes_ = buffer.bytes();
      offset_ = offset;
    }
    return bytes_.slice(offset - offset_, size);
  }

 private:
  const Reader& file_;
  std::uint64_t offset_ = 0;
  Bytes bytes_;
};

struct FoundRecord {
  enum class Is { whole, beyond_the_file, unreadable };
  Is is = Is::unreadable;
  Bytes content;
  std::uint32_t flags = 0;
  JournalMark end;
};

FoundRecord record_at(RecordWindow& window, JournalMark at) {
  for (;;) {
    if (!window.has(at.offset, sizeof(RecordHeader))) return {FoundRecord::Is::beyond_the_file};
    const auto header = number_at<RecordHeader>(window.read(at.offset, sizeof(RecordHeader)).view(), 0);
    if (header.crc != crc_of(header, at.crc)) return {};
    const std::uint64_t begin = at.offset + sizeof header;
    if (!window.has(begin, header.size) || !window.has(begin + header.size, sizeof header.crc))
      return {FoundRecord::Is::beyond_the_file};
    if ((header.flags & RecordHeader::skip) != 0) {
      at = {begin + header.size, header.crc};
      continue;
    }
    const Bytes rest = window.read(begin, header.size + sizeof header.crc);
    const Bytes content = rest.slice(0, header.size);
    const std::uint32_t crc = crc32_of(content.view(), header.crc);
    if (crc != number_at<std::uint32_t>(rest.view(), header.size)) return {};
    return {FoundRecord::Is::whole, content, header.flags, {begin + rest.size(), crc}};
  }
}

std::optional<JournalHeader> journal_header_of(const Reader& file) {
  const std::optional<std::uint64_t> snapshot_size = RunEnd::of(file).snapshot_size;
  return snapshot_size ? journal_header_at(file, journal_origin(*snapshot_size)) : std::nullopt;
}

// Another program may keep the comment as it changes the members, and then moves it.
std::optional<std::string> steps_in_comment(const Reader& file) {
  const std::optional<ZipComment> last = read_comment(file);
  if (!last || !last->ends_file) return std::nullopt;
  const RunComment comment = RunComment::parse(*last);
  return comment.position == file.size() - last->text.size() ? comment.steps : std::nullopt;
}

}  // namespace

RunEnd RunEnd::of(const Reader& file) {
  const std::optional<ZipComment> last = read_comment(file);
  if (!last || !last->ends_file) {
    if (const auto header = search_journal_header(file)) return {{RunState::dead}, header->snapshot_size, false};
  }
  if (!last) return {.is_whole = false};
  const RunComment comment = RunComment::parse(*last);
  if (comment.snapshot_size == 0 || comment.snapshot_size > file.size())
    fail(Errc::damaged, "it is an unfinished run that is cut short before its journal");
  return {comment.outcome, comment.snapshot_size, last->ends_file};
}

std::optional<Time> time_of_last_flush(const Reader& file) {
  const std::optional<JournalHeader> header = journal_header_of(file);
  return header ? std::optional(Time(std::chrono::nanoseconds(header->time))) : std::nullopt;
}

std::optional<std::string> noted_steps(const Reader& file) {
  const std::optional<JournalHeader> header = journal_header_of(file);
  if (!header) return steps_in_comment(file);
  RecordWindow window(file);
  if (!window.has(header->synced, sizeof(StepsNote))) return std::nullopt;
  const auto note = number_at<StepsNote>(window.read(header->synced, sizeof(StepsNote)).view(), 0);
  const std::uint64_t begin = header->synced + sizeof note;
  if (note.size == 0 || note.size > StepsNote::most_size || !window.has(begin, note.size)) return std::nullopt;
  const std::string text(window.read(begin, note.size).view());
  return StepsNote::of(text, *header).crc == note.crc ? std::optional(text) : std::nullopt;
}

JournalReader::JournalReader(const RunEnd& end, std::uint64_t digest)
    : progress_(JournalProgress::at_first_record(end.snapshot_size.value(), digest)), ends_whole_(end.is_whole) {}

bool JournalReader::read_header(const Reader& file) {
  const auto header = journal_header_at(file, journal_origin(progress_.header.snapshot_size));
  if (!header) return false;
  check_version(header->version);
  if (header->digest != progress_.header.digest) fail(Errc::damaged, "its journal does not fit the members before it");
  progress_.header = *header;
  return true;
}

// rsync, scp and tar copy as many bytes as the file had when they began, and then read a header that may speak of more.
// Such a copy has a whole ending, and the next record lies beyond it.
std::optional<std::string> JournalReader::read_more(Reader& file, const Use& use) {
  const bool has_header = read_header(file);
  file = file.grown();  // after the header, which so never speaks of more than there is
  RecordWindow window(file);
  const JournalHeader& header = progress_.header;
  if (!std::exchange(has_read_, true) && record_at(window, header.restart).is == FoundRecord::Is::whole)
    progress_.end = header.restart;
  FoundRecord record;
  while ((record = record_at(window, progress_.end)).is == FoundRecord::Is::whole) {
    if ((record.flags & RecordHeader::has_pieces) != 0 && has_header && record.end.offset > header.synced) break;
    use(record.content, (record.flags & RecordHeader::restated) != 0);
    progress_.end = record.end;
  }
  if (!has_header) return "its journal's header is damaged, so the last flushes may be missing";
  if (progress_.end.offset >= header.synced || (record.is == FoundRecord::Is::beyond_the_file && ends_whole_))
    return std::nullopt;
  return fmt::format("it is damaged or cut short from byte {} of {}, so what was flushed after that is missing",
                     progress_.end.offset, header.synced);
}

bool JournalReader::still_stands(const Reader& file) const {
  const auto header = journal_header_at(file, journal_origin(progress_.header.snapshot_size));
  if (!header || header->digest != progress_.header.digest || progress_.end.offset > file.size()) return false;
  if (progress_.end.offset == journal_origin(header->snapshot_size) + first_record_offset) return true;
  constexpr std::size_t size = sizeof RecordHeader::crc;
  return number_at<std::uint32_t>(file.read(progress_.end.offset - size, size).view(), 0) == progress_.end.crc;
}

}  // namespace datafs::detail

#include "datafs/io/journal/journal_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/zip/ending.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view notice_name = "UNFINISHED RUN - type 'datafs check --fold' and this file's name.txt";
constexpr std::string_view notice_text =
    "This run is still being written, or its job was killed. All that it has flushed is in this file, and the\n"
    "datafs program and package read it as it is. For numpy and unzip, type\n\n    datafs check --fold FILE\n";
static_assert(sizeof(JournalHeader) + local_header_size + notice_name.size() + notice_text.size() <=
              first_record_offset);

constexpr std::uint64_t record_framing = sizeof(RecordHeader) + sizeof RecordHeader::crc;

TextMember notice_at(std::uint64_t origin) { return {notice_name, notice_text, origin + sizeof(JournalHeader)}; }

// A file ends just short of a page's end. A copy that breaks off after some block then never passes for a whole one.
std::uint64_t file_size_from(std::uint64_t least) {
  constexpr std::uint64_t short_by = 7;
  return (least + short_by + journal_page - 1) / journal_page * journal_page - short_by;
}

std::uint64_t size_of_file(const Fd& file) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_errno();
  return static_cast<std::uint64_t>(status.st_size);
}

std::int64_t nanoseconds_now() { return std::chrono::nanoseconds(Time::clock::now().time_since_epoch()).count(); }

void write_piece(const Fd& file, std::uint64_t position, std::string_view bytes) {
  constexpr std::size_t step = std::size_t{4} << 20, worth_starting = std::size_t{256} << 10;
  for (std::size_t done = 0; done < bytes.size(); done += step) {
    const std::string_view some = bytes.substr(done, step);
    disk().write(file, position + done, some);
    if (some.size() >= worth_starting)
      sync_file_range(file.get(), static_cast<off_t>(position + done), std::ssize(some), SYNC_FILE_RANGE_WRITE);
  }
}

}  // namespace

bool Flush::meets_ending(std::uint64_t position, std::uint64_t size) const {
  return position < file_size_ && position + size + sizeof(RecordHeader) > ending_;
}

std::uint64_t Flush::reserve(std::uint64_t size, std::size_t phase) {
  const auto aligned = [&](std::uint64_t least) { return least + (phase - least) % page_size(); };
  const std::uint64_t position = aligned(meets_ending(aligned(free_), size) ? file_size_ : free_);
  free_ = position + size;
  reserved_ += size;
  return position;
}

JournalWriter::JournalWriter(Fd file, const JournalProgress& progress, ZipListing listing)
    : file_(std::move(file)),
      progress_(progress),
      listing_(std::move(listing)),
      file_size_(size_of_file(file_)),
      ending_(progress.end.offset + sizeof(RecordHeader)),
      guarded_(guarded_bytes()) {}

// The journal's header or, until there is one, the end of the snapshot.
std::string JournalWriter::guarded_bytes() const {
  const std::uint64_t size = std::min<std::uint64_t>(sizeof(JournalHeader), header().snapshot_size);
  const std::uint64_t offset = has_begun() ? journal_origin(header().snapshot_size) : header().snapshot_size - size;
  std::string bytes(size, '\0');
  const ssize_t got = pread(file_.get(), bytes.data(), size, static_cast<off_t>(offset));
  if (got < 0) fail_errno();
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

// A write that has failed may have happened all the same.
bool JournalWriter::is_intact() const {
  const std::uint64_t size = size_of_file(file_);
  if (!has_failed_) return size == file_size_ && guarded_bytes() == guarded_;
  constexpr std::size_t unchanging = offsetof(JournalHeader, synced);
  return size >= file_size_ && guarded_bytes().starts_with(std::string_view(guarded_).substr(0, unchanging));
}

Flush JournalWriter::next_flush() const {
  const std::uint64_t first_page_end = file_size_from(journal_origin(header().snapshot_size) + 1);
  return {progress_.end.offset + sizeof(RecordHeader), ending_, std::max(size_of_file(file_), first_page_end)};
}

std::string JournalWriter::ending(const ZipListing& listing, std::uint64_t file_size) const {
  return zip_ending(listing, notice_at(journal_origin(header().snapshot_size)),
                    RunComment{outcome_, header().snapshot_size}.text(), file_size);
}

void JournalWriter::write_header(JournalHeader header) {
  header.version = format_version;
  header.crc = crc_of(header, 0);
  disk().write(file_, journal_origin(header.snapshot_size), bytes_of(header));
  guarded_ = bytes_of(header);
}

// One write within one page turns a closed run into an unfinished one.
void JournalWriter::begin() {
  const std::uint64_t origin = journal_origin(header().snapshot_size);
  const std::uint64_t file_size = file_size_from(origin + 1);
  progress_.header.time = nanoseconds_now();
  JournalHeader first = header();
  first.version = format_version;
  first.crc = crc_of(first, 0);
  const std::string last =
      zip_ending({}, notice_at(origin), RunComment{{RunState::dead}, first.snapshot_size}.text(), file_size);
  std::string page = std::string(bytes_of(first)) + local_record(notice_at(origin));
  page.resize(file_size - origin - last.size());
  disk().write(file_, origin, page + last);
  disk().sync(file_);
  file_size_ = file_size;
  guarded_ = bytes_of(first);
}

// After a failure the header may count a record whose room is about to be used again.
void JournalWriter::recover() {
  const bool had_failed = std::exchange(has_failed_, true);
  if (!has_begun()) return begin();
  if (!had_failed) return;
  write_header(header());
  disk().sync(file_);
}

// An ending within one page is written whole or not at all. So a longer one comes in three steps, after each of which
// the file is a valid zip: the notice alone, the listing before that, and the notice again as part of the listing.
// It is on disk before anything is written beyond the old end, which would be no zip.
void JournalWriter::move_ending(std::uint64_t beyond, std::uint64_t gap) {
  constexpr std::uint64_t listings_of_gap = 16;  // so that the listings that are left behind take little of the file
  const std::uint64_t old_size = size_of_file(file_);
  const std::uint64_t listed = listing_.entries.size();
  const std::uint64_t size =
      file_size_from(std::max(beyond, old_size) + gap + (listings_of_gap + 1) * listed + journal_page);
  const std::string whole = ending(listing_, size);
  const std::string last = whole.size() <= size % journal_page ? whole : ending({}, size);
  const auto write_and_sync = [&](std::uint64_t from_end, std::string_view bytes) {
    disk().write(file_, size - from_end, bytes);
    disk().sync(file_);
  };
  write_and_sync(last.size(), last);
  if (last != whole) {
    write_and_sync(whole.size(), std::string_view(whole).substr(0, whole.size() - last.size()));
    write_and_sync(last.size(), std::string_view(whole).substr(whole.size() - last.size()));
  }
  if (beyond > ending_) ending_ = size - whole.size();
  file_size_ = size;
}

void JournalWriter::mark(const Outcome& outcome) {
  recover();
  outcome_ = outcome;
  move_ending(0, 0);
  has_failed_ = false;
}

void JournalWriter::note_steps(std::string_view text) {
  const std::string note = std::string(bytes_of(StepsNote::of(text, header()))).append(text);
  recover();
  const std::uint64_t beyond = progress_.end.offset + note.size();
  if (beyond > ending_) move_ending(beyond, 0);
  disk().write(file_, progress_.end.offset, note);
  has_failed_ = false;
}

JournalMark JournalWriter::write_record(const Flush& flush, std::uint64_t position) const {
  JournalMark at = progress_.end;
  if (position != at.offset) {
    RecordHeader skip{position - at.offset - sizeof(RecordHeader), RecordHeader::skip};
    skip.crc = crc_of(skip, at.crc);
    disk().write(file_, at.offset, bytes_of(skip));
    at = {position, skip.crc};
  }
  RecordHeader header{flush.record.size()};
  if (!flush.placed_.empty()) header.flags |= RecordHeader::has_pieces;
  if (flush.is_restated) header.flags |= RecordHeader::restated;
  header.crc = crc_of(header, at.crc);
  const std::uint32_t crc = crc32_of(flush.record, header.crc);
  disk().write(file_, position, bytes_of(header));
  disk().write(file_, position + sizeof header, flush.record);
  disk().write(file_, position + sizeof header + header.size, bytes_of(crc));
  return {position + record_framing + header.size, crc};
}

// Returns their size. Those that were written before a disk became full give their space back.
std::uint64_t JournalWriter::write_pieces(const Flush& flush) const try {
  std::uint64_t size = 0;
  for (const auto& [position, bytes] : flush.placed_) {
    write_piece(file_, position, bytes.view());
    size += bytes.size();
  }
  return size;
} catch (const Error&) {
  for (const auto& [position, bytes] : flush.placed_)
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(position), std::ssize(bytes));
  throw;
}

// 1. The file's ending moves, if it is in the way.
// 2. The pieces and the record, in any order. A crash leaves the journal as it was, or with a record without pieces,
//    whose own checksum tells whether it is whole.
// 3. The header, which makes a record with pieces count. For any other it may wait for the next sync.
void JournalWriter::append(const Flush& flush) {
  constexpr std::uint64_t least_gap = 16 << 10, most_gap = 16 << 20;
  recover();
  const std::uint64_t size = record_framing + flush.record.size();
  std::uint64_t position = flush.reserved_ != 0 ? flush.free_ : progress_.end.offset;
  if (flush.meets_ending(position, size)) position = std::max(flush.file_size_, flush.free_);
  const std::uint64_t beyond = position + size + sizeof(RecordHeader);
  // The gap has room for two more such flushes, if they seem to be the rule.
  const std::uint64_t usual = std::min(flush.reserved_ + size, std::exchange(last_flush_size_, flush.reserved_ + size));
  if (beyond > ending_) move_ending(beyond, std::clamp(2 * usual, least_gap, most_gap));

  JournalHeader next = header();
  next.written += write_pieces(flush);
  const JournalMark end = write_record(flush, position);
  disk().sync(file_);

  next.synced = end.offset;
  next.time = nanoseconds_now();
  next.written += size;
  next.since_restart = flush.is_restated ? 0 : next.since_restart + size;
  if (flush.is_restated) next.restart = progress_.end;
  write_header(next);
  if (!flush.placed_.empty()) disk().sync(file_);
  progress_ = {next, end};
  has_failed_ = false;
}

}  // namespace datafs::detail

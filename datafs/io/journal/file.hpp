// The journal's framing: a header, then checksummed records. docs/format.md has the bytes.
#pragma once

#include "datafs/io/disk/content.hpp"
#include "datafs/io/disk/input.hpp"

namespace datafs::detail {

/// `run.zip.journal`, beside the file that `snapshot` leads to.
fs::path journal_path(const fs::path& snapshot);

/// Which snapshot a record belongs to.
struct RecordLabel {
  std::uint64_t base = 0;
  /// Whether it starts from the snapshot itself, and not from the records before it.
  bool first = false;
  /// The format version that its content needs. Only for writing.
  int version = 1;
  /// Whether the tree after it is the checkpoint.
  bool is_checkpoint = false;
  /// Whether it only says in brief, from the snapshot, what earlier records have said. One of a checkpoint is followed
  /// by one of the present tree.
  bool is_restated = false;
};

/// The version that has large values apart, checkpoints and restated records.
inline constexpr int long_run_version = 3;

/// A record's content is its pieces end to end, each made only when it is written.
struct RecordPiece {
  std::uint64_t size = 0;
  std::function<ContentPtr()> make;
};

struct RecordContent {
  std::vector<RecordPiece> pieces;
  int format_version = 1;
  /// How much room for large values comes before the record, from `JournalWriter::next_room` on.
  std::uint64_t reserved = 0;
  /// What goes into that room or an earlier one, with its position in the file.
  std::vector<std::pair<std::uint64_t, Bytes>> placed;
};

/// A record that changes nothing.
RecordContent empty_record();

/// A place between two records, with the checksum that goes on from there.
struct JournalMark {
  std::uint64_t offset = 0;
  std::uint32_t crc = 0;
};

/// How far a journal has been written or read.
struct JournalProgress {
  /// Notes that a record with this label begins at `end`.
  void begin(const RecordLabel& label);

  JournalMark end;
  /// No record before this is needed for the latest snapshot.
  JournalMark start;
  std::optional<JournalMark> restated_checkpoint;  // if that is the last record
  std::size_t records_since_start = 0;
  int version = 1;
};

class JournalReader;

class JournalWriter {
 public:
  /// Puts a journal of one record in place of any other. Sync the folder afterwards.
  JournalWriter(const fs::path& path, RecordLabel label, const RecordContent& content);
  /// Goes on after what `reader` has read.
  JournalWriter(const fs::path& path, const JournalReader& reader);
  /// Returns once the record is on disk. If it throws, the next one takes its place.
  void append(RecordLabel label, const RecordContent& content);
  /// Whether `path` is still this file, and what was written to it still stands.
  bool is_current(const fs::path& path) const;

  const Fd& file() const { return file_; }
  const JournalProgress& progress() const { return progress_; }
  std::uint64_t size() const { return progress_.end.offset; }
  /// Where the room of the next record would begin, and that of a new journal's first.
  std::uint64_t next_room() const;
  static std::uint64_t first_room();

 private:
  Fd file_;
  JournalProgress progress_;
  bool has_failed_ = false;  // so a whole record may lie past the end
};

class JournalReader {
 public:
  /// Nothing if there is no such file.
  static std::optional<JournalReader> open(const fs::path& path);

  /// Makes `read_more` begin with the first record that is needed for this snapshot, or else with the very first.
  void seek_start(std::uint64_t base);
  /// Calls `use` with each whole record that it has not yet been called with. Returns what is wrong if records that
  /// were once on disk cannot be read; a record that was never finished is not wrong.
  std::optional<std::string> read_more(const std::function<void(RecordLabel, const Bytes&)>& use);
  /// Whether `path` is still this file, and what was read of it still stands.
  bool is_current(const fs::path& path) const;
  Time modified() const { return modified_; }
  const Fd& file() const { return *file_; }
  /// Up to the end of the last record that has been read.
  std::uint64_t size() const { return progress_.end.offset; }

 private:
  friend class JournalWriter;
  explicit JournalReader(Fd file);

  std::shared_ptr<Fd> file_;
  JournalProgress progress_;
  Time modified_;
};

/// Puts a snapshot in the place of another, and removes that one's journal unless the caller is about to replace it. A
/// crash in between leaves a journal that says there is nothing to add to the new snapshot.
void publish_snapshot(Replacement& file, std::uint64_t digest, bool removes_journal = true);
/// Gives a journal that has other names, as `cp -al` makes, a file of its own, so that it can be added to.
void unshare_journal(const fs::path& path);
/// Whether it is too short to hold any change.
bool is_empty_journal(const fs::path& path);

}  // namespace datafs::detail

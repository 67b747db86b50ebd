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
};

/// A record's content is its pieces end to end, each made only when it is written.
struct RecordPiece {
  std::uint64_t size = 0;
  std::function<ContentPtr()> make;
};

class JournalReader;

class JournalWriter {
 public:
  /// Puts a journal of one record in place of any other. Sync the folder afterwards.
  JournalWriter(const fs::path& path, RecordLabel label, std::span<const RecordPiece> pieces);
  /// Goes on after what `reader` has read.
  JournalWriter(const fs::path& path, const JournalReader& reader);
  /// Returns once the record is on disk. If it throws, the next one takes its place.
  void append(RecordLabel label, std::span<const RecordPiece> pieces);
  /// Whether `path` is still this file, and what was written to it still stands.
  bool is_current(const fs::path& path) const;
  std::uint64_t size() const { return end_; }

 private:
  Fd file_;
  std::uint64_t end_ = 0;
  std::uint32_t last_crc_ = 0;
  int version_ = 1;
};

class JournalReader {
 public:
  /// Nothing if there is no such file.
  static std::optional<JournalReader> open(const fs::path& path);

  /// Calls `use` with each whole record that it has not yet been called with. Returns what is wrong if records that
  /// were once on disk cannot be read; a record that was never finished is not wrong.
  std::optional<std::string> read_more(const std::function<void(RecordLabel, const Bytes&)>& use);
  /// Whether `path` is still this file, and what was read of it still stands.
  bool is_current(const fs::path& path) const;
  Time modified() const { return modified_; }

 private:
  friend class JournalWriter;
  explicit JournalReader(Fd file) : file_(std::make_shared<Fd>(std::move(file))) {}

  std::shared_ptr<Fd> file_;
  std::uint64_t offset_ = 0;
  std::uint32_t last_crc_ = 0;
  int version_ = 1;
  Time modified_;
};

/// Puts a snapshot in the place of another, and removes that one's journal. A crash in between leaves a journal that
/// says there is nothing to add to the new snapshot.
void publish_snapshot(Replacement& file, std::uint64_t digest);

}  // namespace datafs::detail

#pragma once

#include "datafs/io/journal/framing.hpp"
#include "datafs/io/journal/outcome.hpp"

namespace datafs::detail {

/// What the end of a run's file says or, if it has lost that, the journal's header.
struct RunEnd {
  static RunEnd of(const Reader& file);

  Outcome outcome;
  /// Given if a journal follows the snapshot.
  std::optional<std::uint64_t> snapshot_size;
  /// Whether the file ends as its writer has made it end at some time.
  bool is_whole = true;
};

/// Nothing unless the file has a journal.
std::optional<Time> time_of_last_flush(const Reader& file);
/// What the file notes of `steps_to_note`, if that is still true.
std::optional<std::string> noted_steps(const Reader& file);

/// Reads the records of a journal, to which a writer may be adding.
class JournalReader {
 public:
  /// `digest` is that of the snapshot.
  JournalReader(const RunEnd& end, std::uint64_t digest);

  using Use = std::function<void(const Bytes& record, bool is_restated)>;
  /// Calls `use` with each needed record that it has not yet been called with, after `file` has grown to its present
  /// size. Returns what is wrong if records that were once on disk cannot be read. An unfinished one is not wrong.
  std::optional<std::string> read_more(Reader& file, const Use& use);
  /// Whether what has been read is still there.
  bool still_stands(const Reader& file) const;
  const JournalProgress& progress() const { return progress_; }

 private:
  bool read_header(const Reader& file);

  JournalProgress progress_;
  bool ends_whole_;
  bool has_read_ = false;
};

}  // namespace datafs::detail

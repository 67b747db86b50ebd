#pragma once

#include "datafs/io/journal/run.hpp"
#include "datafs/io/journal/tracker.hpp"

namespace datafs::detail {

/// Adds a store's changes to one file, and knows what that holds. For one thread at a time.
class RunWriter {
 public:
  /// Goes on with `run`, which `file` has open for writing. Call `track` next.
  RunWriter(Fd file, Run& run, ZipListing listing = {});
  /// Writes a new file. Its present must be pinned from the store. With `is_listed`, numpy sees its values.
  static RunWriter create(Replacement& file, Instants<Pinned> instants, bool compress, bool is_listed);

  /// Makes an earlier instant the present again.
  void return_to(const SavedTree& instant, std::uint64_t checkpoint);
  /// The store, of which this is a pin, holds the file's present.
  void track(const Pinned& now) { tracker_.emplace(now, history_.present()); }

  /// Returns, once they are on disk, the nodes that have changed.
  /// With a number, that instant is also a checkpoint.
  std::vector<Tracker::Update> record(const Instant& now, std::uint64_t checkpoint = 0);
  /// Makes the present the next checkpoint, unless it holds the same as the last.
  void make_checkpoint();
  /// 0 if there is none.
  std::uint64_t last_checkpoint() const;
  /// That of its top, or null if there is no checkpoint.
  Meta last_checkpoint_meta() const;
  bool would_record(const Instant& now);
  /// Restates the journal if it has many records, so that readers need not go through them.
  void shorten();
  void mark(const Outcome& outcome) { journal_.mark(outcome); }

  /// `now` with the instants before it. A value that is withheld or on a device is as the file has it, if at all.
  Instants<Pinned> instants_with(Instant now) const;
  using ValuesById = std::map<std::uint64_t, std::shared_ptr<const SavedValue>>;
  /// Of its present, the values whose rows have left memory. A snapshot would give damaged ones a new checksum.
  ValuesById rows_out_of_memory(const Pinned& now) const;

  /// What a snapshot would hold, and what else has been written.
  std::uint64_t bytes_in_use() const;
  std::uint64_t bytes_unused() const;

  const JournalWriter& journal() const { return journal_; }
  const History& history() const { return history_; }
  const Tracker& tracker() const { return *tracker_; }
  std::shared_ptr<const PieceFiles> piece_files(Mapping mapping = Mapping::if_large) const;

 private:
  void append(const Flush& flush);
  void note_steps();
  bool is_at_last_checkpoint() const;
  void fill_withheld(Pinned& dir, const std::shared_ptr<const PieceFiles>& files) const;

  Reader reader_;
  std::string label_;
  History history_;
  JournalWriter journal_;
  std::optional<Tracker> tracker_;
};

}  // namespace datafs::detail

#pragma once

#include <mutex>

#include "datafs/io/autosave.hpp"
#include "datafs/io/journal/tracker.hpp"
#include "datafs/store/detail/saved_dir.hpp"

namespace datafs::detail {

/// The writer of a snapshot and its journal. At every step, what is on disk opens with all that `flush` has
/// returned for. Thread-safe, and flushes go on during a fold. If it finds its files removed or replaced, it writes
/// them anew.
///
/// Only `flush_whole` waits long for an edit guard, and it holds no lock meanwhile. The others leave a guarded value
/// at its last saved version.
class SavedRun {
 public:
  SavedRun(Dir dir, const fs::path& path, AutosaveOptions options);

  void flush_whole();
  void flush(const AtGuards& guards = {});
  void fold(const AtGuards& guards = {});
  /// Folds, removes the journal and lets go of the lock. A later call that finds changes takes the files up again.
  void finish(const AtGuards& guards = {});
  /// `finish`, after which no call does anything.
  void close(const AtGuards& guards = {});

  bool journal_is_large() const { return journal_size_ > fold_at_; }
  bool resumed() const { return resumed_; }
  bool is_closed() const { return state_ == State::closed; }

 private:
  enum class State { saving, finished, closed };

  bool resume();
  bool take_up_files(const AtGuards& guards);
  void end(const AtGuards& guards, State state);
  std::uint64_t write_hidden(const Pinned& snapshot, Replacement& file) const;
  // The rest need `mutex_`, and those that write a snapshot need `folding_` too.
  Instant filtered(Instant now) const;
  bool is_at_rest(const AtGuards& guards);
  bool has_snapshot() const;
  bool has_files() const;
  void record(Instant& now);
  Pinned with_saved_versions(Instant now) const;
  void save_anew(Instant now);
  void start_journal(const Pinned& snapshot, std::uint64_t digest);
  void replace_journal(RecordLabel label, std::span<const RecordPiece> pieces);
  void save_last_snapshot(Instant now);
  bool replace_snapshot(std::unique_lock<std::mutex>& lock, const AtGuards& guards);
  RecordLabel switch_to(Replacement& file, std::uint64_t digest, Tracker tracker, Tracker::Changes since);
  void settle_folder();

  SavedDir dir_;
  AutosaveOptions options_;
  WriteLock lock_;
  fs::path journal_path_;
  bool resumed_ = false;

  std::mutex folding_;
  std::mutex mutex_;  // guards the rest, and `lock_`
  std::atomic<State> state_ = State::saving;
  std::optional<Tracker> tracker_;
  std::optional<JournalWriter> journal_;
  std::optional<FileStamp> snapshot_stamp_;
  std::uint64_t digest_ = 0;
  std::uint64_t recorded_ = 0;     // the number of the last instant
  bool ahead_of_snapshot_ = true;  // whether the journal has anything that the snapshot lacks
  bool folder_unsynced_ = false;   // whether a rename may not be on disk yet, since syncing its folder failed
  std::atomic<std::uint64_t> journal_size_ = 0;
  std::atomic<std::uint64_t> fold_at_ = 0;
};

}  // namespace datafs::detail

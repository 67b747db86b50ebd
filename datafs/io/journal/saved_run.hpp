#pragma once

#include <mutex>

#include "datafs/io/autosave.hpp"
#include "datafs/io/journal/memory_keeper.hpp"
#include "datafs/io/journal/run.hpp"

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

  void flush_whole(bool is_checkpoint = false);
  /// With `may_rest`, it leaves out large values that were overwritten and saved a moment ago.
  void flush(const AtGuards& guards = {}, bool may_rest = false);
  void fold(const AtGuards& guards = {});
  /// Folds, removes the journal and lets go of the lock. A later call that finds changes takes the files up again.
  void finish(const AtGuards& guards = {});
  /// `finish`, after which no call does anything.
  void close(const AtGuards& guards = {});

  /// Whether most of the journal is no longer needed, or would be smaller in the snapshot.
  bool journal_is_large() const { return foldable_size_ > fold_at_; }
  /// Restates the journal if it has many records, so that readers need not go through them.
  void shorten_journal();
  Backlog& backlog() const { return dir_.backlog(); }
  void show_life() const;
  bool resumed() const { return resumed_; }
  bool is_closed() const { return state_ == State::closed; }

 private:
  enum class State { saving, finished, closed };

  bool resume();
  void load_saved(Pinned saved);
  void go_on_with(Run& run, const Pinned& on_disk, bool is_loaded);
  bool take_up_files(const AtGuards& guards, bool even_at_rest = false);
  void end(const AtGuards& guards, State state);
  std::uint64_t write_hidden(const Pinned& snapshot, Replacement& file) const;
  // The rest need `mutex_`, and those that write a snapshot need `folding_` too.
  Instant filtered(Instant now) const;
  bool is_at_rest(const AtGuards& guards);
  bool has_snapshot() const;
  bool has_files() const;
  Thrift thrift(bool may_rest);
  void record(Instant& now);
  void record_and_unpin(Instant now, bool is_checkpoint);
  void add_record(Instant& now, bool is_checkpoint);
  void make_room(std::uint64_t added);
  void note_journal_size();
  std::function<Pinned(Pinned)> snapshot_maker() const;
  Pinned with_saved_versions(Instant now) const;
  void save_anew(Instant now);
  void replace_journal(Tracker tracker, const Pinned& now);
  void save_last_snapshot(Instant now);
  bool replace_snapshot(std::unique_lock<std::mutex>& lock, const AtGuards& guards);
  void switch_to(Replacement& file, std::uint64_t digest, Tracker tracker, const Pinned& now);
  RecordLabel label_for(std::uint64_t digest, bool first) const;
  void settle_folder();

  SavedDir dir_;
  AutosaveOptions options_;
  WriteLock lock_;
  fs::path journal_path_;
  bool resumed_ = false;

  std::mutex folding_;
  std::mutex mutex_;  // guards the rest, and `lock_`
  std::atomic<State> state_ = State::saving;
  MemoryKeeper memory_;
  std::optional<Tracker> tracker_;
  std::optional<JournalWriter> journal_;
  std::shared_ptr<const BackingFile> journal_file_;
  std::optional<FileStamp> snapshot_stamp_;
  std::uint64_t digest_ = 0;
  std::uint64_t recorded_ = 0;     // the number of the last instant
  bool ahead_of_snapshot_ = true;  // whether the journal has anything that the snapshot lacks
  bool folder_unsynced_ = false;   // whether a rename may not be on disk yet, since syncing its folder failed
  std::uint64_t tracked_ = 0;      // the number of the instant that the disk holds just as it was, if any
  bool has_checkpoint_ = false;
  bool is_at_checkpoint_ = false;  // whether nothing has been recorded since
  std::uint64_t restated_size_ = 0;
  std::uint64_t size_since_restated_ = 0;
  std::uint64_t fold_floor_ = 0;  // raised by a fold that failed
  std::atomic<std::uint64_t> foldable_size_ = 0;
  std::atomic<std::uint64_t> fold_at_ = 0;
};

}  // namespace datafs::detail

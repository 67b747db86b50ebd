#pragma once

#include <mutex>

#include "datafs/io/autosave.hpp"
#include "datafs/io/journal/memory_keeper.hpp"
#include "datafs/io/journal/run_hooks.hpp"

namespace datafs::detail {

/// Keeps a directory in a run's file. At every step, what is on disk opens with all that `flush` has returned for.
/// Thread-safe, and flushes go on during a fold. If its file is taken from it, it writes a new one, and never over
/// another's.
///
/// Only `flush_whole` waits long for an edit guard, and it holds no lock meanwhile. The others leave a guarded value
/// at its last saved version.
class SavedRun {
 public:
  SavedRun(Dir dir, const fs::path& path, AutosaveOptions options, RunHooks* hooks = nullptr);

  /// If a value cannot be read, as from a device that has failed, it saves the others and then throws.
  void flush_whole(bool is_checkpoint = false);
  /// Reports such a value, and does not throw. With `may_rest`, it leaves out large values that were overwritten and
  /// saved a moment ago.
  void flush(const AtGuards& guards = {}, bool may_rest = false);
  /// Writes the file anew, without what is no longer needed. With `is_listed`, numpy sees its values.
  void fold(const AtGuards& guards = {}, bool is_listed = true);
  /// Says in the file how the run is ending. A closed file keeps that.
  void mark(Outcome outcome);
  /// Writes the closed file, and lets go of the lock. A later call that finds changes takes the file up again.
  void finish(const AtGuards& guards = {});
  /// `finish`, after which no call does anything.
  void close(const AtGuards& guards = {});
  /// `close` without a last flush, if that would write most of the run, and so take about as long as closing. It leaves
  /// guards and errors to `flush_whole` and `close`, which must follow.
  void try_close_without_flush();

  /// Whether most of the file is no longer needed.
  bool journal_is_large() const { return unused_size_ > fold_at_; }
  /// As `RunWriter::shorten`.
  void shorten_journal();
  /// About how many bytes closing would write.
  std::uint64_t bytes_to_close() const { return size_in_use_; }
  Backlog& backlog() const { return dir_.backlog(); }
  bool resumed() const { return resumed_; }
  /// How the run had ended that was resumed.
  const Outcome& outcome_before() const { return outcome_before_; }
  bool is_closed() const { return state_ == State::closed; }

 private:
  enum class State { saving, finished, closed };

  // In resume.cpp.
  bool resume();
  RunWriter writer_for(Run& run);
  void set_aside();

  bool take_up_file(const AtGuards& guards, bool even_at_rest = false);
  void end(const AtGuards& guards, State state);
  void report_unreadable();
  // The rest need `mutex_`, and those that write a snapshot need `folding_` too.
  Instant prepared(Instant now);
  void fetch_changed(Pinned& node, const Path& path, Instant& now);
  bool is_at_rest(const AtGuards& guards);
  bool is_file_ours() const;
  bool has_file() const;
  bool follow_moved_folder();
  void claim_name();
  void replace_by_closed_file(Instant now);
  WriteBudget write_budget(bool may_rest);
  std::uint64_t number_if_complete(const Instant& now) const;
  void add_record(const Instant& now, std::uint64_t checkpoint = 0);
  void record_and_unpin(Instant now, std::uint64_t checkpoint = 0);
  std::uint64_t next_checkpoint_of_job() const;
  void note_sizes();
  void give_up_lost_values(Pinned& now);
  Instants<Pinned> salvaged_instants(Instant now);
  void save_anew(const AtGuards& guards);
  bool replace_file(std::unique_lock<std::mutex>& lock, const AtGuards& guards, bool is_listed);
  void switch_to(Replacement& file, RunWriter writer, std::uint64_t tracked);
  void leave_closed_file();
  bool save_closed(const AtGuards& guards);
  void settle_folder();
  const fs::path& target() const { return lock_->target(); }

  SavedDir dir_;
  AutosaveOptions options_;
  RunHooks* hooks_;
  const fs::path asked_path_;
  bool resumed_ = false;
  Outcome outcome_before_;

  std::mutex folding_;
  std::mutex mutex_;  // guards the rest
  std::unique_ptr<WriteLock> lock_;
  std::atomic<State> state_ = State::saving;
  MemoryKeeper memory_;
  std::optional<RunWriter> writer_;
  Outcome outcome_;
  std::optional<std::pair<FileStamp, Outcome>> closed_file_;  // what `finish` has left
  std::optional<Error> unreadable_;                           // of the last pin
  std::string reported_;
  std::set<std::uint64_t> lost_;  // the values whose rows lay in a file that was written over
  bool has_no_file_yet_ = false;  // under a name that it has claimed
  bool is_marked_finished_ = false;
  std::uint64_t recorded_ = 0;    // the number of the last instant
  std::uint64_t tracked_ = 0;     // the number of the instant that the disk holds just as it was, if any
  bool folder_unsynced_ = false;  // whether a rename may not be on disk yet, since syncing its folder failed
  std::uint64_t fold_floor_ = 0;  // raised by a fold that failed
  std::atomic<std::uint64_t> size_in_use_ = 0, unused_size_ = 0, fold_at_ = 0;
};

/// Throws if a `Log` is open in `dir`, since that would not go on from what a resume loads.
void require_no_log(const Dir& dir);
/// Puts what the run `label` has saved into `dir`, and warns of the scalars that this changes.
void load_saved(const Dir& dir, Pinned saved, const std::string& label);

/// The lock of a name beside `path` that no file has.
std::unique_ptr<WriteLock> lock_name_aside(const fs::path& path);

}  // namespace datafs::detail

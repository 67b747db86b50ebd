#pragma once

#include <mutex>

#include "datafs/io/autosave.hpp"
#include "datafs/io/journal/tracker.hpp"

namespace datafs::detail {

/// The writer of a snapshot and its journal. At every step, what is on disk opens with all that `flush` has
/// returned for. Thread-safe, and flushes go on during a fold.
class SavedRun {
 public:
  SavedRun(Dir dir, const fs::path& path, AutosaveOptions options);

  void flush();
  void fold();
  /// Folds, and removes the journal. No other call may be under way.
  void finish();

  bool journal_is_large() const;
  bool resumed() const { return resumed_; }

 private:
  Pinned pin() const;
  bool resume();
  void fold_locked(bool last);
  void start_journal(const Pinned& snapshot, std::uint64_t digest);
  void settle_folder();

  Dir dir_;
  AutosaveOptions options_;
  WriteLock lock_;
  fs::path journal_path_;
  bool resumed_ = false;

  std::mutex folding_;
  std::mutex mutex_;  // guards the rest
  std::optional<Tracker> tracker_;
  std::optional<JournalWriter> journal_;
  std::uint64_t digest_ = 0;
  bool ahead_of_snapshot_ = true;
  bool folder_unsynced_ = false;
  std::atomic<std::uint64_t> journal_size_ = 0;
  std::atomic<std::uint64_t> fold_at_ = 0;
};

}  // namespace datafs::detail

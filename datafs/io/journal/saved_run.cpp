#include "datafs/io/journal/saved_run.hpp"

#include <algorithm>

#include "datafs/io/detail/change.hpp"
#include "datafs/io/detail/formats.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/store/detail/inspect.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

bool has_log(const Pinned& node) {
  return node.is_directory() && (node.meta().contains("log") || std::ranges::any_of(node.children, has_log));
}

// Nothing is mapped, since a run lasts long enough for its file to be overwritten.
Import reading() { return Import({.map = false}); }

}  // namespace

SavedRun::SavedRun(Dir dir, const fs::path& path, AutosaveOptions options)
    : dir_(std::move(dir)), options_(std::move(options)), lock_(path), journal_path_(journal_path(lock_.target())) {
  if (!is_zip_name(path.string())) fail(std::errc::invalid_argument, "the name must end in .zip or .npz");
  std::error_code ignored;
  const bool exists = fs::exists(lock_.target(), ignored) || fs::exists(journal_path_, ignored);
  if (exists && options_.if_exists == IfExists::fail) {
    fail(std::errc::file_exists, "it exists; set the option if_exists to IfExists::resume or IfExists::replace");
  }
  resumed_ = exists && options_.if_exists == IfExists::resume;
  if (!resumed_ || !resume()) fold();
}

// Returns whether the snapshot on disk can stay as the journal's base.
bool SavedRun::resume() {
  const Pinned before = dir_.pin();
  if (has_log(before))
    fail(std::errc::invalid_argument,
         "a Log is open already, and would not go on from its saved counters; open it after the Autosave");
  Run run(lock_.target(), reading());
  run.require_whole();
  check_members_survive(run.zip(), reading());
  Pinned saved = run.tree();
  saved.expand();
  dir_.put({}, saved, CopyOptions::overwrite_existing);
  if (run.has_journal() || !before.children.empty() || before.shared_meta || options_.keep) return false;
  start_journal(pin(), run.zip().digest());
  ahead_of_snapshot_ = false;
  return true;
}

Pinned SavedRun::pin() const {
  Pinned now = dir_.pin();
  if (options_.keep) prune(now, options_.keep);
  return now;
}

void SavedRun::start_journal(const Pinned& snapshot, std::uint64_t digest) {
  tracker_.emplace(snapshot);
  digest_ = digest;
  journal_ = JournalWriter(journal_path_, {digest, true}, tracker_->find_changes(snapshot).pieces);
  folder_unsynced_ = true;
  settle_folder();
  std::error_code ignored;
  fold_at_ = std::max<std::uint64_t>(options_.fold_above, fs::file_size(lock_.target(), ignored));
}

// Until a rename is on disk, nothing written under the new name counts as flushed.
void SavedRun::settle_folder() {
  if (folder_unsynced_) disk().sync_folder(journal_path_.parent_path());
  folder_unsynced_ = false;
}

bool SavedRun::journal_is_large() const { return journal_size_ > fold_at_; }

void SavedRun::flush() {
  check_no_guard(dir_);  // or it would wait for a flush that waits for the guard
  const std::lock_guard lock(mutex_);
  const Pinned now = pin();
  if (Tracker::Changes changes = tracker_->find_changes(now); !changes.empty()) {
    journal_->append({digest_, false, changes.version}, changes.pieces);
    tracker_->accept(std::move(changes));
    journal_size_ = journal_->size();
    ahead_of_snapshot_ = true;
  }
  settle_folder();
}

void SavedRun::fold() {
  check_no_guard(dir_);
  const std::lock_guard lock(folding_);
  try {
    fold_locked(false);
  } catch (...) {
    fold_at_ = 2 * journal_size_;  // a full disk is not worth filling again every second
    throw;
  }
}

void SavedRun::fold_locked(bool last) {
  if (journal_) {
    flush();
    const std::lock_guard lock(mutex_);
    if (!ahead_of_snapshot_) return;
  }
  const Pinned snapshot = pin();
  Replacement file(lock_.target());
  const std::uint64_t digest = write_zip(snapshot, options_.compress, file.sink());
  file.sink().sync();

  const std::lock_guard lock(mutex_);
  if (!journal_) {
    publish_snapshot(file, digest);
    start_journal(snapshot, digest);
    ahead_of_snapshot_ = false;
    return;
  }
  // The old journal first learns what has happened since the new snapshot, so that it is right for either.
  Tracker tracker(snapshot);
  const Pinned now = pin();
  Tracker::Changes since = tracker.find_changes(now);
  const std::vector<RecordPiece> pieces = since.pieces;
  const RecordLabel label{digest, true, since.version};
  settle_folder();
  journal_->append(label, pieces);
  ahead_of_snapshot_ = true;
  const bool unchanged = since.empty();
  tracker.accept(std::move(since));
  // Snapshots with the same content share their records, so for that one the new numbers hold already.
  if (digest == digest_) tracker_ = tracker;
  file.rename();
  tracker_ = std::move(tracker);
  digest_ = digest;
  folder_unsynced_ = true;
  settle_folder();
  ahead_of_snapshot_ = !unchanged;
  fold_at_ = std::max(options_.fold_above, file.sink().position);
  if (last) return;
  journal_ = JournalWriter(journal_path_, label, pieces);
  journal_size_ = journal_->size();
  folder_unsynced_ = true;
  settle_folder();
}

void SavedRun::finish() {
  check_no_guard(dir_);
  fold_locked(true);
  // Whatever other threads have written during the fold came after the close.
  disk().remove(journal_path_);
}

}  // namespace datafs::detail

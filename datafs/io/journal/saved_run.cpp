#include "datafs/io/journal/saved_run.hpp"

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

bool has_log(const Pinned& node) {
  return node.is_directory() && (node.meta().contains("log") || std::ranges::any_of(node.children, has_log));
}

// Nothing is mapped, since a run lasts long enough for its file to be overwritten.
Import reading() { return Import({.map = false}); }

// Gives each withheld value below `dir` the elements that `saved` has at its path, or else drops it.
void fill_withheld(Pinned& dir, Pinned saved) {
  saved.expand(1);
  for (Pinned& child : dir.children) {
    if (!child.is_directory() && !is_withheld(child)) continue;
    const Pinned* found = saved.find(child.name);
    if (found != nullptr && found->kind != child.kind) found = nullptr;
    if (child.is_directory()) {
      fill_withheld(child, found != nullptr ? *found : Pinned());
    } else if (found != nullptr) {
      child.source = found->source;
      child.array = found->array;
    }
  }
  std::erase_if(dir.children, is_withheld);
}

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
  if (!resumed_ || !resume()) save_anew(filtered(dir_.pin_whole()));
}

// Returns whether the snapshot on disk can stay as the journal's base.
bool SavedRun::resume() {
  const Pinned before = dir_.dir().pin();
  if (has_log(before))
    fail(std::errc::invalid_argument,
         "a Log is open already, and would not go on from its saved counters; open it after the Autosave");
  Run run(lock_.target(), reading());
  run.require_whole();
  check_members_survive(run.zip(), reading());
  Pinned saved = run.tree();
  saved.expand();
  dir_.dir().put({}, saved, CopyOptions::overwrite_existing);
  if (run.has_journal() || !before.children.empty() || before.shared_meta || options_.keep) return false;
  start_journal(dir_.pin_whole().tree, run.zip().digest());
  return true;
}

Instant SavedRun::filtered(Instant now) const {
  if (options_.keep) prune(now.tree, options_.keep);
  return now;
}

bool SavedRun::is_at_rest(const AtGuards& guards) {
  if (state_ != State::finished) return is_closed();
  Pinned now = filtered(dir_.pin(guards)).tree;
  prune(now, [&](const Path&, const Pinned& node) { return !is_withheld(node) || tracker_->knows(node); });
  return tracker_->find_changes(now).empty();
}

bool SavedRun::has_snapshot() const {
  std::error_code ignored;
  // If a link stands in for the file, readers look for the journal beside where it leads.
  const bool is_there = fs::is_regular_file(fs::symlink_status(lock_.target(), ignored));
  return snapshot_stamp_ && is_there && stamp_of(lock_.target()) == snapshot_stamp_;
}

bool SavedRun::has_files() const {
  return journal_ && lock_.is_held() && journal_->is_current(journal_path_) && has_snapshot();
}

void SavedRun::record(Instant& now) {
  if (now.withheld != 0)
    prune(now.tree, [&](const Path&, const Pinned& node) { return !is_withheld(node) || tracker_->knows(node); });
  recorded_ = now.number;
  if (Tracker::Changes changes = tracker_->find_changes(now.tree); !changes.empty()) {
    journal_->append({digest_, false, changes.record.format_version}, changes.record.pieces);
    tracker_->accept(std::move(changes));
    journal_size_ = journal_->size();
    ahead_of_snapshot_ = true;
  }
  settle_folder();
}

// The disk has a withheld value under its present path only if `now` has been recorded.
Pinned SavedRun::with_saved_versions(Instant now) const {
  if (now.withheld != 0) fill_withheld(now.tree, has_snapshot() ? Run(lock_.target(), reading()).tree() : Pinned());
  return std::move(now.tree);
}

void SavedRun::save_anew(Instant now) {
  if (std::exchange(journal_, std::nullopt)) {
    print_warning(fmt::format("'{}', its journal or its lock was removed or changed from outside, so it is saved anew",
                              lock_.target().string()));
  }
  std::error_code ignored;
  fs::create_directories(lock_.target().parent_path(), ignored);
  lock_.renew();
  recorded_ = now.number;
  const Pinned snapshot = with_saved_versions(std::move(now));
  Replacement file(lock_.target());
  const std::uint64_t digest = write_zip(snapshot, options_.compress, file.sink());
  publish_snapshot(file, digest);
  start_journal(snapshot, digest);
}

void SavedRun::start_journal(const Pinned& snapshot, std::uint64_t digest) {
  snapshot_stamp_ = stamp_of(lock_.target());
  tracker_.emplace(snapshot);
  digest_ = digest;
  state_ = State::saving;
  ahead_of_snapshot_ = false;
  fold_at_ = std::max(options_.fold_above, static_cast<std::uint64_t>(std::get<off_t>(*snapshot_stamp_)));
  replace_journal({.base = digest, .first = true}, tracker_->find_changes(snapshot).record.pieces);
}

void SavedRun::replace_journal(RecordLabel label, std::span<const RecordPiece> pieces) {
  journal_ = JournalWriter(journal_path_, label, pieces);
  journal_size_ = journal_->size();
  folder_unsynced_ = true;
  settle_folder();
}

// Until a rename is on disk, nothing written under the new name counts as flushed.
void SavedRun::settle_folder() {
  if (folder_unsynced_) disk().sync_folder(journal_path_.parent_path());
  folder_unsynced_ = false;
}

// Makes sure that there is a journal to add to. Returns false if there is nothing to add.
bool SavedRun::take_up_files(const AtGuards& guards) {
  if (const std::lock_guard lock(mutex_); has_files()) return true;
  const std::scoped_lock locks(folding_, mutex_);
  if (is_at_rest(guards)) return false;
  if (!has_files()) save_anew(filtered(dir_.pin(guards)));
  return true;
}

void SavedRun::flush(const AtGuards& guards) {
  if (!take_up_files(guards)) return;
  const std::lock_guard lock(mutex_);
  if (!journal_) return;  // finished meanwhile, with all that came before this call
  Instant now = filtered(dir_.pin(guards));
  record(now);
}

void SavedRun::flush_whole() {
  while (take_up_files({})) {
    std::unique_lock lock(mutex_);
    std::optional<Instant> now = dir_.pin_if_unguarded();
    if (!now) {
      lock.unlock();
      now = dir_.pin_whole();
      lock.lock();
      if (now->number < recorded_ || !has_files()) continue;
    }
    if (!journal_) continue;
    now = filtered(std::move(*now));
    return record(*now);
  }
}

void SavedRun::fold(const AtGuards& guards) {
  try {
    while (take_up_files(guards)) {
      const std::lock_guard folding(folding_);
      std::unique_lock lock(mutex_);
      if (journal_ && replace_snapshot(lock, guards)) return;
    }
  } catch (...) {
    fold_at_ = 2 * journal_size_;  // a full disk is not worth filling again every second
    throw;
  }
}

// Returns the snapshot's digest, once it is on disk under the replacement's hidden name.
std::uint64_t SavedRun::write_hidden(const Pinned& snapshot, Replacement& file) const {
  const std::uint64_t digest = write_zip(snapshot, options_.compress, file.sink());
  file.sink().sync();
  return digest;
}

// 1. `write_hidden`, while flushes go on. A crash leaves the old snapshot and journal.
// 2. `switch_to` the new snapshot. A crash leaves the old journal, which is right for either snapshot.
// 3. `replace_journal` with a short one. A crash leaves either journal, and both are right for the new snapshot.
// Returns false if the files were lost during the first step.
bool SavedRun::replace_snapshot(std::unique_lock<std::mutex>& lock, const AtGuards& guards) {
  Instant first = filtered(dir_.pin(guards));
  record(first);
  if (!ahead_of_snapshot_) return true;
  const Pinned snapshot = with_saved_versions(std::move(first));
  lock.unlock();
  Replacement file(lock_.target());
  const std::uint64_t digest = write_hidden(snapshot, file);
  lock.lock();
  if (!has_files()) return false;

  Instant second = filtered(dir_.pin(guards));
  if (second.withheld != 0) record(second);
  recorded_ = second.number;
  const Pinned now = with_saved_versions(std::move(second));
  Tracker tracker(snapshot);
  Tracker::Changes since = tracker.find_changes(now);
  const std::vector<RecordPiece> pieces = since.record.pieces;
  const RecordLabel label = switch_to(file, digest, std::move(tracker), std::move(since));
  replace_journal(label, pieces);
  return true;
}

// Adds to the old journal what has happened `since` the new snapshot, and then renames that snapshot. Returns the
// label of that record.
RecordLabel SavedRun::switch_to(Replacement& file, std::uint64_t digest, Tracker tracker, Tracker::Changes since) {
  const RecordLabel label{digest, true, since.record.format_version};
  settle_folder();
  journal_->append(label, since.record.pieces);
  ahead_of_snapshot_ = true;
  const bool unchanged = since.empty();
  tracker.accept(std::move(since));
  // If both snapshots have the same content, the record counts for the old one too, even should the rename fail.
  if (digest == digest_) tracker_ = tracker;
  file.rename();
  tracker_ = std::move(tracker);
  digest_ = digest;
  folder_unsynced_ = true;
  snapshot_stamp_ = stamp_of(lock_.target());
  settle_folder();
  ahead_of_snapshot_ = !unchanged;
  fold_at_ = std::max(options_.fold_above, file.sink().position);
  return label;
}

void SavedRun::finish(const AtGuards& guards) { end(guards, State::finished); }
void SavedRun::close(const AtGuards& guards) { end(guards, State::closed); }

// 1. Brings the snapshot up to date. A crash leaves a journal that is right for the old one and the new.
// 2. Removes the journal, which by then says that there is nothing to add.
// 3. Lets go of the lock. A crash leaves its file, which holds nobody up.
// No flush may go on meanwhile, since its record would be removed with the journal.
void SavedRun::end(const AtGuards& guards, State state) {
  const std::scoped_lock locks(folding_, mutex_);
  if (!is_at_rest(guards)) {
    save_last_snapshot(filtered(dir_.pin(guards)));
    disk().remove(journal_path_);
    journal_.reset();
    lock_.release();
  }
  if (!is_closed()) state_ = state;
  if (is_closed()) tracker_.reset();
}

void SavedRun::save_last_snapshot(Instant now) {
  for (const Path& path : now.around) {
    print_warning(fmt::format("'{}' is under an edit guard, so '{}' has an earlier version of it, if any", path,
                              lock_.target().string()));
  }
  if (!has_files()) return save_anew(std::move(now));
  record(now);
  if (!ahead_of_snapshot_) return;
  const Pinned snapshot = with_saved_versions(std::move(now));
  Replacement file(lock_.target());
  const std::uint64_t digest = write_hidden(snapshot, file);
  Tracker tracker(snapshot);
  Tracker::Changes nothing = tracker.find_changes(snapshot);
  switch_to(file, digest, std::move(tracker), std::move(nothing));
}

}  // namespace datafs::detail

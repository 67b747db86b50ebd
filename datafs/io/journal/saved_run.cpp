#include "datafs/io/journal/saved_run.hpp"

#include <fcntl.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/journal/checkpoint.hpp"
#include "datafs/io/journal/job.hpp"
#include "datafs/io/journal/large_value.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

// The tracker of a snapshot that has just been written to `path`.
Tracker tracker_of(const Pinned& snapshot, const fs::path& path) {
  if (!has_large_values(snapshot)) return {snapshot, nullptr};
  Run written(path, import_for_writer(), Run::Alone());
  Tracker tracker(snapshot, &written.replay());
  tracker.files = written.files();
  return tracker;
}

bool has_left_memory(const Array& array) {
  const Builder body(array);
  return !Backing::of(body.part(0)).empty() || !Backing::of(body.part(1)).empty();
}

std::uint64_t size_of_index_and_rows(const RecordContent& content) {
  std::uint64_t size = 0;
  for (const RecordPiece& piece : content.pieces) size += piece.size;
  return size;
}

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

Instant SavedRun::filtered(Instant now) const {
  if (options_.keep) prune(now.tree, options_.keep);
  return now;
}

bool SavedRun::is_at_rest(const AtGuards& guards) {
  if (state_ != State::finished) return is_closed();
  Pinned now = filtered(dir_.pin(guards)).tree;
  prune(now, [&](const Path&, const Pinned& node) { return !is_withheld(node) || tracker_->knows(node); });
  return tracker_->find_changes(now, JournalWriter::first_room()).empty();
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

// What `keep` says of a node may depend on anything, so it always sees them all.
Thrift SavedRun::thrift(bool may_rest) {
  Thrift thrift{options_.keep ? 0 : tracked_};
  if (may_rest) thrift.resting = memory_.resting();
  return thrift;
}

// A snapshot's checkpoint is no node to the journal, which an earlier release would not know.
RecordLabel SavedRun::label_for(std::uint64_t digest, bool first) const {
  return {digest, first, has_checkpoint_ ? long_run_version : 1};
}

void SavedRun::record(Instant& now) {
  add_record(now, false);
  make_room(now.added);
}

// The pin goes first, or it would hold the flushed rows in memory while the loggers add as many again.
void SavedRun::record_and_unpin(Instant now, bool is_checkpoint) {
  add_record(now, is_checkpoint);
  const std::uint64_t added = now.added;
  now = {};
  make_room(added);
}

void SavedRun::add_record(Instant& now, bool is_checkpoint) {
  if (now.withheld != 0)
    prune(now.tree, [&](const Path&, const Pinned& node) { return !is_withheld(node) || tracker_->knows(node); });
  recorded_ = now.number;
  tracked_ = 0;
  const auto start = std::chrono::steady_clock::now();
  tracker_->files.journal = journal_file_;
  Tracker::Changes changes = now.changed ? tracker_->find_changes(*now.changed, journal_->next_room())
                                         : tracker_->find_changes(now.tree, journal_->next_room());
  if (!changes.empty() || is_checkpoint) {
    RecordLabel label = label_for(digest_, false);
    label.is_checkpoint = is_checkpoint;
    journal_->append(label, changes.record);
    size_since_restated_ += size_of_index_and_rows(changes.record);
    memory_.note_written(changes, std::chrono::steady_clock::now() - start);
    tracker_->accept(std::move(changes));
    ahead_of_snapshot_ = true;
    has_checkpoint_ = has_checkpoint_ || is_checkpoint;
    is_at_checkpoint_ = is_checkpoint;
    note_journal_size();
  }
  if (now.around.empty()) tracked_ = now.number;
  settle_folder();
}

void SavedRun::make_room(std::uint64_t added) {
  memory_.let_go(*tracker_);
  dir_.backlog().clear_up_to(added);
}

void SavedRun::note_journal_size() {
  constexpr std::uint64_t versions_between_folds = 4;  // a fold writes an overwritten value up to three times
  std::uint64_t in_use = 0;
  std::uint64_t overwritten = 0;
  for (const auto& [id, value] : tracker_->large_values()) {
    if (value.saved->is_overwritten) overwritten += value.saved->layout.size(0);
    for (std::size_t part = 0; part < Builder::parts; ++part) {
      in_use += value.saved->rooms.at(part).size;
      for (const LargePiece& piece : value.saved->layout.parts.at(part))
        in_use += piece.is_in_snapshot == 0 ? piece.size : 0;
    }
  }
  const auto snapshot = static_cast<std::uint64_t>(std::get<off_t>(snapshot_stamp_.value_or(FileStamp())));
  fold_at_ = std::max({options_.fold_above, snapshot + in_use + versions_between_folds * overwritten, fold_floor_});
  foldable_size_ = journal_->size() - std::min(in_use, journal_->size());
}

// It costs a reading of the snapshot's listing, and the size of the result. So it waits until the records are many and
// long in proportion.
void SavedRun::shorten_journal() {
  constexpr std::size_t least_records = 32, nodes_worth_a_record = 100;
  const std::lock_guard lock(mutex_);
  if (!journal_ || journal_->progress().version < long_run_version || 2 * size_since_restated_ < restated_size_ ||
      journal_->progress().records_since_start < least_records + tracker_->nodes() / nodes_worth_a_record ||
      !has_files())
    return;
  Run run(lock_.target(), import_for_writer());
  if (run.problem() || run.journal()->size() != journal_->size()) return;  // a record that failed is in the way
  RecordLabel label{.base = digest_, .first = true, .is_checkpoint = true, .is_restated = true};
  const std::uint64_t before = journal_->size();
  if (std::optional<Replay> checkpoint = run.replay_of_checkpoint()) journal_->append(label, checkpoint->restated());
  label.is_checkpoint = false;
  journal_->append(label, run.replay().restated());
  restated_size_ = journal_->size() - before;
  size_since_restated_ = 0;
  note_journal_size();
}

// What it returns needs no lock. It verifies the rows that lie only in the files, which the snapshot would give new
// checksums, and adds the checkpoint.
std::function<Pinned(Pinned)> SavedRun::snapshot_maker() const {
  const bool differs = has_checkpoint_ && !is_at_checkpoint_;
  return [large = tracker_ ? tracker_->large_values() : std::unordered_map<std::uint64_t, Tracker::Large>(),
          files = tracker_ ? RunFiles{tracker_->files.snapshot, journal_file_} : RunFiles(),
          has_checkpoint = has_checkpoint_,
          then = differs ? Run(lock_.target(), import_for_writer()).checkpoint() : std::nullopt](Pinned snapshot) {
    prune(snapshot, [&](const Path& path, const Pinned& node) {
      if (const auto found = large.find(node.id); found != large.end() && has_left_memory(node.array)) {
        const std::shared_ptr<const SavedLarge>& saved = found->second.saved;
        large_value({saved, &saved->layout}, {.name = path.string()}, files, true)->elements();
      }
      return true;
    });
    if (has_checkpoint) add_checkpoint(snapshot, then);
    return snapshot;
  };
}

// The disk has a withheld value under its present path only if `now` has been recorded.
Pinned SavedRun::with_saved_versions(Instant now) const {
  if (now.withheld != 0)
    fill_withheld(now.tree, has_snapshot() ? Run(lock_.target(), import_for_writer()).tree() : Pinned());
  return std::move(now.tree);
}

void SavedRun::save_anew(Instant now) {
  if (std::exchange(journal_, std::nullopt)) {
    print_warning(
        fmt::format("'{}', its journal or its lock was removed or changed from outside, so it is saved anew{}",
                    lock_.target().string(), has_checkpoint_ ? ", and has no checkpoint until the next" : ""));
  }
  std::error_code ignored;
  fs::create_directories(lock_.target().parent_path(), ignored);
  lock_.renew();
  describe_job(lock_);
  recorded_ = now.number;
  const bool is_whole = now.around.empty();
  const Pinned snapshot = with_saved_versions(std::move(now));
  // After `finish`, the snapshot still has the checkpoint.
  has_checkpoint_ = has_checkpoint_ && state_ == State::finished && has_snapshot();
  is_at_checkpoint_ = false;
  Replacement file(lock_.target());
  const std::uint64_t digest = write_zip(snapshot_maker()(snapshot), options_.compress, file.sink());
  // Without a journal the run would pass for a finished one, which is refused.
  const bool needs_journal = options_.if_exists == IfExists::from_checkpoint;
  if (needs_journal && !fs::exists(lock_.target(), ignored)) {
    static_cast<void>(JournalWriter(journal_path_, {digest, true}, empty_record()));
    disk().sync_folder(journal_path_.parent_path());
  }
  publish_snapshot(file, digest, !needs_journal);
  snapshot_stamp_ = stamp_of(lock_.target());
  digest_ = digest;
  state_ = State::saving;
  ahead_of_snapshot_ = false;
  replace_journal(tracker_of(snapshot, lock_.target()), snapshot);
  tracked_ = is_whole ? recorded_ : 0;
}

// `tracker` is of the snapshot alone.
void SavedRun::replace_journal(Tracker tracker, const Pinned& now) {
  Tracker::Changes since = tracker.find_changes(now, JournalWriter::first_room());
  JournalWriter journal(journal_path_, label_for(digest_, true), since.record);
  journal_file_ = BackingFile::of(journal.file());
  journal_ = std::move(journal);
  ahead_of_snapshot_ = !since.empty();
  tracker.accept(std::move(since));
  tracker_ = std::move(tracker);
  fold_floor_ = restated_size_ = size_since_restated_ = 0;
  note_journal_size();
  folder_unsynced_ = true;
  settle_folder();
}

// Until a rename is on disk, nothing written under the new name counts as flushed.
void SavedRun::settle_folder() {
  if (folder_unsynced_) disk().sync_folder(journal_path_.parent_path());
  folder_unsynced_ = false;
}

// Makes sure that there is a journal to add to. Returns false if there is nothing to add.
bool SavedRun::take_up_files(const AtGuards& guards, bool even_at_rest) {
  if (const std::lock_guard lock(mutex_); has_files()) return true;
  const std::scoped_lock locks(folding_, mutex_);
  if (even_at_rest ? is_closed() : is_at_rest(guards)) return false;
  if (!has_files()) save_anew(filtered(dir_.pin(guards)));
  return true;
}

void SavedRun::flush(const AtGuards& guards, bool may_rest) {
  if (!take_up_files(guards)) return;
  const std::lock_guard lock(mutex_);
  if (!journal_) return;  // finished meanwhile, with all that came before this call
  Instant now = filtered(dir_.pin(guards, thrift(may_rest)));
  record_and_unpin(std::move(now), false);
}

// A checkpoint waits for a fold, whose snapshot would hold the one before.
void SavedRun::flush_whole(bool is_checkpoint) {
  while (take_up_files({}, is_checkpoint)) {
    std::unique_lock folding(folding_, std::defer_lock);
    if (is_checkpoint) folding.lock();
    std::unique_lock lock(mutex_);
    std::optional<Instant> now = dir_.pin_if_unguarded(thrift(false));
    if (!now) {
      lock.unlock();
      if (is_checkpoint) folding.unlock();
      now = dir_.pin_whole();
      if (is_checkpoint) folding.lock();
      lock.lock();
      if (now->number < recorded_ || !has_files()) continue;
    }
    if (!journal_) continue;
    now = filtered(std::move(*now));
    return record_and_unpin(std::move(*now), is_checkpoint);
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
    const std::lock_guard lock(mutex_);
    fold_at_ = fold_floor_ = 2 * foldable_size_;  // a full disk is not worth filling again every second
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
  const auto completed = snapshot_maker();
  lock.unlock();
  Replacement file(lock_.target());
  const std::uint64_t digest = write_hidden(completed(snapshot), file);
  const Tracker tracker = tracker_of(snapshot, file.hidden_path());
  lock.lock();
  if (!has_files()) return false;

  Instant second = filtered(dir_.pin(guards));
  if (second.withheld != 0) record(second);
  recorded_ = second.number;
  const bool is_whole = second.around.empty();
  const Pinned now = with_saved_versions(std::move(second));
  switch_to(file, digest, tracker, now);
  replace_journal(tracker, now);
  tracked_ = is_whole ? recorded_ : 0;
  return true;
}

// Adds to the old journal what has happened since the new snapshot, whose `tracker` this is, and then renames that
// snapshot.
void SavedRun::switch_to(Replacement& file, std::uint64_t digest, Tracker tracker, const Pinned& now) {
  Tracker::Changes since = tracker.find_changes(now, journal_->next_room());
  settle_folder();
  tracked_ = 0;
  journal_->append(label_for(digest, true), since.record);
  ahead_of_snapshot_ = true;
  const bool unchanged = since.empty();
  is_at_checkpoint_ = is_at_checkpoint_ && unchanged;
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
}

// By its path, so as not to wait for a flush, which may be long.
void SavedRun::show_life() const { utimensat(AT_FDCWD, hidden_beside(lock_.target(), "lock").c_str(), nullptr, 0); }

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
    journal_file_ = tracker_->files.journal = nullptr;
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
  const std::uint64_t digest = write_hidden(snapshot_maker()(snapshot), file);
  switch_to(file, digest, tracker_of(snapshot, file.hidden_path()), snapshot);
}

}  // namespace datafs::detail

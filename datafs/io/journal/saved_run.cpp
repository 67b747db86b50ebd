#include "datafs/io/journal/saved_run.hpp"

#include "datafs/base/text.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

void verify(const RunWriter::ValuesById& values) {
  for (const auto& [id, value] : values) value->verify();
}

bool is_sound(const SavedValue& value) try {
  value.verify();
  return true;
} catch (const Error&) {
  return false;
}

bool can_be_read(const Pinned& node) try {
  if (!node.is_directory()) node.elements();
  return std::ranges::all_of(node.children, can_be_read);
} catch (const Error&) {
  return false;
}

}  // namespace

std::unique_ptr<WriteLock> lock_name_aside(const fs::path& path) {
  for (int number = 1;; ++number) {
    const fs::path aside = fmt::format("{}{}{}", path.string(), aside_extension, number);
    const auto is_there = [&] {
      std::error_code ignored;
      return fs::exists(fs::symlink_status(aside, ignored));
    };
    if (is_there()) continue;
    try {
      if (auto lock = std::make_unique<WriteLock>(aside, Writer::job); !is_there()) return lock;
    } catch (const Error& error) {
      if (error.code() != std::errc::device_or_resource_busy) throw;
    }
  }
}

// What has changed and is not in memory is fetched now, so that one failure withholds only that value.
void SavedRun::fetch_changed(Pinned& node, const Path& path, Instant& now) {
  for (Pinned& child : node.children) {
    if (child.is_directory() || child.source) fetch_changed(child, path / child.name, now);
  }
  if (node.is_directory() || !node.source || is_withheld(node)) return;
  try {
    if (!writer_->tracker().has_new_rows(node)) return;
    node.array = node.elements();
    node.source = nullptr;
  } catch (const Error& error) {
    unreadable_.emplace(error.code(), "save", path.string(), error.action().empty() ? error.reason() : error.what());
    withhold(node, now);
  }
}

Instant SavedRun::prepared(Instant now) {
  if (options_.keep) prune(now.tree, options_.keep);
  if (!lost_.empty()) prune(now.tree, [&](const Path&, const Pinned& node) { return !lost_.contains(node.id); });
  if (hooks_ != nullptr) {
    hooks_->mark(now.tree, !now.changed);
    for (Pinned& node : now.changed ? std::span(*now.changed) : std::span<Pinned>()) hooks_->mark(node, false);
  }
  unreadable_.reset();
  if (!writer_) return now;
  fetch_changed(now.tree, {}, now);
  for (Pinned& node : now.changed ? std::span(*now.changed) : std::span<Pinned>()) fetch_changed(node, node.name, now);
  return now;
}

void SavedRun::report_unreadable() {
  std::unique_lock lock(mutex_);
  const std::optional<Error> error = unreadable_;
  const std::string message = error ? error->what() : "";
  if (std::exchange(reported_, message) == message || !error) return;
  lock.unlock();
  if (options_.on_error) return options_.on_error(*error);
  print_warning(message + "; the other values are saved");
}

bool SavedRun::is_at_rest(const AtGuards& guards) {
  if (state_ != State::finished) return is_closed();
  return closed_file_->second == outcome_ && !writer_->would_record(prepared(dir_.pin(guards)));
}

// `touch` and `chmod` leave it ours.
bool SavedRun::is_file_ours() const {
  if (state_ == State::finished) return closed_file_->first == stamp_if_there(target());
  return writer_ && writer_->journal().file().is_at(target()) && writer_->journal().is_intact();
}

bool SavedRun::has_file() const { return state_ == State::saving && lock_->is_held() && is_file_ours(); }

bool SavedRun::follow_moved_folder() {
  if (!writer_ || state_ != State::saving) return false;
  std::error_code error;
  const Fd& file = writer_->journal().file();
  const fs::path moved = fs::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), error);
  if (error || moved == target() || !file.is_at(moved) || !lock_->follow(moved)) return false;
  print_warning(
      fmt::format("'{}' has moved with its folder, and goes on as '{}'", asked_path_.string(), moved.string()));
  return is_file_ours();
}

// The name stays ours while our file has it, or while nothing has it and we have never lost its lock. Otherwise its
// folder may have been cleared for another job.
void SavedRun::claim_name() {
  std::error_code ignored;
  if (follow_moved_folder()) return;
  if (is_file_ours() || (lock_->is_held() && !fs::exists(fs::symlink_status(target(), ignored)))) {
    try {
      lock_->renew();
    } catch (const Error& error) {
      if (error.code() != std::errc::device_or_resource_busy) throw;
    }
    if (lock_->is_held() && is_file_ours()) return;
    if (lock_->is_held() && !fs::exists(fs::symlink_status(target(), ignored))) {
      if (std::exchange(has_no_file_yet_, true)) return;
      return print_warning(fmt::format("'{}' was removed or moved, so it is saved anew", target().string()));
    }
  }
  const fs::path lost = target();
  fs::create_directories(asked_path_.parent_path(), ignored);
  lock_ = lock_name_aside(asked_path_);
  has_no_file_yet_ = true;
  print_warning(fmt::format("'{}' was removed or replaced from outside, so this run goes on in '{}'", lost.string(),
                            target().string()));
}

// What `keep` says of a node may depend on anything, so it always sees them all.
WriteBudget SavedRun::write_budget(bool may_rest) {
  WriteBudget budget{options_.keep || !lost_.empty() ? 0 : tracked_};
  if (may_rest) budget.resting = memory_.resting();
  return budget;
}

// A value that a pin went around has gone to sleep all the same, so the next pin must look at them all.
std::uint64_t SavedRun::number_if_complete(const Instant& now) const {
  return now.around.empty() && !unreadable_ ? now.number : 0;
}

void SavedRun::add_record(const Instant& now, std::uint64_t checkpoint) {
  recorded_ = now.number;
  tracked_ = 0;
  if (is_marked_finished_) writer_->mark(outcome_ == Outcome() ? Outcome{RunState::dead} : outcome_);
  is_marked_finished_ = false;
  const auto start = std::chrono::steady_clock::now();
  const std::vector<Tracker::Update> updates = writer_->record(now, checkpoint);
  memory_.note_written(updates, std::chrono::steady_clock::now() - start);
  note_sizes();
  tracked_ = number_if_complete(now);
  settle_folder();
}

// The pin goes first, or it would hold the flushed rows in memory while the loggers add as many again.
void SavedRun::record_and_unpin(Instant now, std::uint64_t checkpoint) {
  add_record(now, checkpoint);
  const std::uint64_t added = now.added;
  now = {};
  memory_.let_go(*writer_);
  dir_.backlog().clear_up_to(added);
}

void SavedRun::note_sizes() {
  constexpr std::uint64_t versions_between_folds = 4;  // a fold writes an overwritten value up to three times
  std::uint64_t overwritten = 0;
  for (const auto& [id, value] : writer_->tracker().placed()) overwritten += value.is_overwritten ? value.size : 0;
  size_in_use_ = writer_->bytes_in_use();
  unused_size_ = writer_->bytes_unused();
  fold_at_ = std::max({options_.fold_above, size_in_use_ + versions_between_folds * overwritten, fold_floor_});
}

// Until a rename is on disk, nothing written under the new name counts as flushed.
void SavedRun::settle_folder() {
  if (folder_unsynced_) disk().sync_folder(target().parent_path());
  folder_unsynced_ = false;
}

void SavedRun::shorten_journal() {
  const std::lock_guard lock(mutex_);
  if (has_file()) writer_->shorten();
}

// The run goes on without them, and cannot end as a finished one.
void SavedRun::give_up_lost_values(Pinned& now) {
  const RunWriter::ValuesById out_of_memory = writer_->rows_out_of_memory(now);
  std::vector<std::string> paths;
  prune(now, [&](const Path& path, const Pinned& node) {
    const auto saved = out_of_memory.find(node.id);
    const bool is_unread = !node.is_directory() && node.source && !is_withheld(node);
    if (saved != out_of_memory.end() ? is_sound(*saved->second) : !is_unread || can_be_read(node)) return true;
    lost_.insert(node.id);
    paths.push_back(path.string());
    return false;
  });
  if (paths.empty()) return;
  const std::string others = paths.size() > 1 ? fmt::format(" and {} other values", paths.size() - 1) : "";
  const std::string message =
      fmt::format("its file was written over, with the only copy of '{}'{}", paths.front(), others);
  print_warning(fmt::format("'{}' has failed, as {}; the rest is saved", target().string(), message));
  if (outcome_ == Outcome()) outcome_ = {RunState::failed, message};
}

// A file that has been written over takes its checkpoints with it.
Instants<Pinned> SavedRun::salvaged_instants(Instant now) {
  if (!writer_) return {std::move(now.tree)};
  const bool is_intact = writer_->journal().is_intact();
  if (is_intact) verify(writer_->rows_out_of_memory(now.tree));
  if (!is_intact) give_up_lost_values(now.tree);
  Instants<Pinned> all = writer_->instants_with(std::move(now));
  if (is_intact) return all;
  all.last_whole.reset();
  if (std::erase_if(all.checkpoints, [](const auto& checkpoint) { return !can_be_read(checkpoint.tree); }) != 0)
    print_warning(fmt::format("warning: a checkpoint of '{}' was written over", asked_path_.string()));
  return all;
}

// `tracked` is the number of the instant that the new file holds just as it was, or 0.
void SavedRun::switch_to(Replacement& file, RunWriter writer, std::uint64_t tracked) {
  if (outcome_ != Outcome()) writer.mark(outcome_);
  file.rename();
  writer_.emplace(std::move(writer));
  state_ = State::saving;
  has_no_file_yet_ = is_marked_finished_ = false;
  memory_.change_file();
  fold_floor_ = 0;
  tracked_ = tracked;
  folder_unsynced_ = true;
  note_sizes();
  settle_folder();
}

void SavedRun::save_anew(const AtGuards& guards) {
  Instant now = prepared(writer_ ? dir_.pin(guards) : dir_.pin_whole());
  recorded_ = now.number;
  tracked_ = 0;
  const std::uint64_t tracked = number_if_complete(now);
  Replacement file(target());
  switch_to(file, RunWriter::create(file, salvaged_instants(std::move(now)), options_.compress, false), tracked);
}

// Makes sure that there is a file to add to. Returns false if there is nothing to add.
bool SavedRun::take_up_file(const AtGuards& guards, bool even_at_rest) {
  if (const std::lock_guard lock(mutex_); has_file()) return true;
  const std::scoped_lock locks(folding_, mutex_);
  if (even_at_rest ? is_closed() : is_at_rest(guards)) return false;
  if (!has_file()) claim_name();
  if (!has_file()) save_anew(guards);
  return true;
}

void SavedRun::flush(const AtGuards& guards, bool may_rest) {
  if (!take_up_file(guards)) return;
  {
    const std::lock_guard lock(mutex_);
    if (state_ != State::saving) return;  // finished meanwhile, with all that came before this call
    record_and_unpin(prepared(dir_.pin(guards, write_budget(may_rest))));
  }
  report_unreadable();
}

// It never equals the last, so it shares the record of its changes, and their syncs.
std::uint64_t SavedRun::next_checkpoint_of_job() const {
  const std::uint64_t last = writer_->last_checkpoint();
  return last != 0 && hooks_->replaces_checkpoint(writer_->last_checkpoint_meta()) ? last : last + 1;
}

// A checkpoint waits for a fold, whose snapshot would hold only those before.
void SavedRun::flush_whole(bool is_checkpoint) {
  while (take_up_file({}, is_checkpoint)) {
    std::unique_lock folding(folding_, std::defer_lock);
    if (is_checkpoint) folding.lock();
    std::unique_lock lock(mutex_);
    std::optional<Instant> now = dir_.pin_if_unguarded(write_budget(false));
    if (!now) {
      lock.unlock();
      if (is_checkpoint) folding.unlock();
      now = dir_.pin_whole();
      if (is_checkpoint) folding.lock();
      lock.lock();
      if (now->number < recorded_) continue;
    }
    if (!has_file()) continue;
    Instant whole = prepared(*std::exchange(now, std::nullopt));
    const bool is_of_job = is_checkpoint && hooks_ != nullptr && !unreadable_;
    record_and_unpin(std::move(whole), is_of_job ? next_checkpoint_of_job() : 0);
    if (unreadable_) throw Error(*unreadable_);
    if (is_checkpoint && !is_of_job) writer_->make_checkpoint();
    return;
  }
}

void SavedRun::mark(Outcome outcome) {
  const std::lock_guard lock(mutex_);
  outcome_ = std::move(outcome);
  if (state_ == State::saving && is_file_ours()) writer_->mark(outcome_);
}

void SavedRun::fold(const AtGuards& guards, bool is_listed) {
  try {
    while (take_up_file(guards)) {
      const std::lock_guard folding(folding_);
      std::unique_lock lock(mutex_);
      if (has_file() && replace_file(lock, guards, is_listed)) return;
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    fold_at_ = fold_floor_ = 2 * unused_size_;  // a full disk is not worth filling again every second
    throw;
  }
}

// 1. A new file is written under a hidden name, while flushes go on in the old one.
// 2. It gets what has happened meanwhile.
// 3. It takes the name. A crash before that leaves the old file, which is whole.
// Returns false if the old file was lost during the first step.
bool SavedRun::replace_file(std::unique_lock<std::mutex>& lock, const AtGuards& guards, bool is_listed) {
  Instant first = prepared(dir_.pin(guards));
  add_record(first);
  const auto out_of_memory = writer_->rows_out_of_memory(first.tree);
  Instants<Pinned> instants = writer_->instants_with(std::move(first));
  lock.unlock();
  verify(out_of_memory);
  Replacement file(target());
  RunWriter fresh = RunWriter::create(file, std::move(instants), options_.compress, is_listed);
  lock.lock();
  if (!has_file()) return false;

  Instant second = prepared(dir_.pin(guards));
  if (second.withheld != 0) add_record(second);
  recorded_ = second.number;
  tracked_ = 0;
  const std::uint64_t tracked = number_if_complete(second);
  const bool lags = second.lags || (second.withheld != 0 && writer_->history().instants().last_whole);
  fresh.record({.tree = writer_->instants_with(std::move(second)).present, .lags = lags});
  switch_to(file, std::move(fresh), tracked);
  return true;
}

void SavedRun::finish(const AtGuards& guards) { end(guards, State::finished); }
void SavedRun::close(const AtGuards& guards) { end(guards, State::closed); }

// No flush may go on meanwhile, since its record would be lost with the old file.
void SavedRun::end(const AtGuards& guards, State state) {
  {
    const std::scoped_lock locks(folding_, mutex_);
    while (!is_at_rest(guards) && !save_closed(guards)) continue;
    if (!is_closed()) state_ = state;
    if (is_closed()) writer_.reset();
  }
  report_unreadable();
}

void SavedRun::replace_by_closed_file(Instant now) {
  verify(writer_->rows_out_of_memory(now.tree));
  Instants<Pinned> instants = writer_->instants_with(std::move(now));
  if (outcome_ == Outcome()) instants.last_whole.reset();
  Replacement file(target());
  write_closed_run(file, std::move(instants), outcome_, options_.compress);
  file.sink().sync();
  if (!has_file()) fail(std::errc::no_such_file_or_directory, "its file was taken away while it was being closed");
  file.rename();
  folder_unsynced_ = true;
}

void SavedRun::leave_closed_file() {
  closed_file_ = {stamp_of(target()), outcome_};
  state_ = State::finished;
  settle_folder();
  lock_->release();
}

// 1. The old file gets the last changes. If there is no room for the new one, it says that the run has finished.
// 2. The closed file takes its name. A crash before that leaves the old one, which is whole.
// 3. The lock goes. A crash leaves its file, which holds nobody up.
// Returns false if the name was lost meanwhile.
bool SavedRun::save_closed(const AtGuards& guards) {
  if (!has_file()) claim_name();
  if (!has_file()) save_anew(guards);
  Instant now = prepared(dir_.pin(guards));
  for (const Path& path : now.around) {
    print_warning(fmt::format("'{}' is under an edit guard, so '{}' has an earlier version of it, if any", path,
                              target().string()));
  }
  add_record(now);
  if (writer_->journal().has_begun() || outcome_ != outcome_before_) {
    try {
      replace_by_closed_file(std::move(now));
    } catch (const Error&) {
      if (!has_file()) return false;
      is_marked_finished_ = outcome_ == Outcome();
      if (is_marked_finished_) writer_->mark(outcome_);
      throw;
    }
  }
  leave_closed_file();
  return true;
}

// A crash before the closed file has the name leaves the old one, with its last flush.
void SavedRun::try_close_without_flush() {
  const std::scoped_lock locks(folding_, mutex_);
  try {
    if (dir_.backlog().size() <= size_in_use_ || !has_file()) return;
    tracked_ = 0;
    std::optional<Instant> now = dir_.pin_if_unguarded();
    if (!now) return;
    Instant whole = prepared(*std::move(now));
    if (unreadable_) return;
    replace_by_closed_file(std::move(whole));
    leave_closed_file();
  } catch (const std::exception&) {
    return;
  }
  state_ = State::closed;
  writer_.reset();
}

}  // namespace datafs::detail

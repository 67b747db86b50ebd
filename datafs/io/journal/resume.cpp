// `SavedRun`: starting, and going on with what is there.
#include <fcntl.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/journal/saved_run.hpp"
#include "datafs/log/detail/parameter_record.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

void find_logs(const Pinned& dir, const Path& path, std::vector<Path>& found) {
  if (dir.meta().contains("log")) found.push_back(path);
  for (const Pinned& child : dir.children) {
    if (child.is_directory()) find_logs(child, path / child.name, found);
  }
}

std::vector<Path> logs_in(const Pinned& top) {
  std::vector<Path> found;
  find_logs(top, {}, found);
  return found;
}

void find_overridden(const Pinned& set, const Pinned& saved, const Path& path, std::vector<std::string>& found) {
  for (const Pinned& child : set.children) {
    if (const Pinned* other = saved.find(child.name)) find_overridden(child, *other, path / child.name, found);
  }
  const auto is_scalar = [](const Pinned& node) { return node.kind == Kind::value && node.outline().shape.empty(); };
  if (!is_scalar(set) || !is_scalar(saved)) return;
  const std::string asked = element_text(set.elements(), 0);
  const std::string kept = element_text(saved.elements(), 0);
  if (asked != kept) found.push_back(fmt::format("{} is {}, not {}", path, kept, asked));
}

void warn_of_lost_steering(const Pinned& latest, const Pinned& checkpoint, const Path& path) {
  if (latest.meta()[history_key] != checkpoint.meta()[history_key])
    print_warning(
        fmt::format("warning: '{}' was changed through a mount after the checkpoint, which undoes that", path));
  for (const Pinned& child : latest.children) {
    if (!child.is_directory() && !child.meta().contains(history_key)) continue;
    if (const Pinned* other = checkpoint.find(child.name)) warn_of_lost_steering(child, *other, path / child.name);
  }
}

fs::path in_a_folder_that_exists(const fs::path& path) {
  if (!is_zip_name(path.string())) fail(std::errc::invalid_argument, "the name must end in .zip or .npz");
  fs::path real = writable_path(path);
  std::error_code error;
  fs::create_directories(real.parent_path(), error);
  if (error) fail(static_cast<std::errc>(error.value()), "its folder cannot be made: {}", error.message());
  return real;
}

bool holds_rows(const Pinned& node) {
  return node.is_directory() ? std::ranges::any_of(node.children, holds_rows) : node.outline().rows() != 0;
}

}  // namespace

SavedRun::SavedRun(Dir dir, const fs::path& path, AutosaveOptions options, RunHooks* hooks)
    : dir_(std::move(dir)),
      options_(std::move(options)),
      hooks_(hooks),
      asked_path_(in_a_folder_that_exists(path)),
      lock_(std::make_unique<WriteLock>(asked_path_, Writer::job)),
      memory_(dir_, options_.memory) {
  std::error_code ignored;
  const fs::path side_journal = version3::journal_path(target());
  const bool exists = fs::exists(target(), ignored);
  if (exists && options_.if_exists == IfExists::fail)
    fail(std::errc::file_exists, "it exists; set the option if_exists to IfExists::resume or IfExists::replace");
  if (!exists && fs::exists(side_journal, ignored) && options_.if_exists != IfExists::replace) {
    fail(std::errc::no_such_file_or_directory, "only its journal '{}' is there, which is of no use without it",
         side_journal.string());
  }
  check_writable(target());
  resumed_ = exists && options_.if_exists != IfExists::replace && resume();
  if (!resumed_) save_anew({});
  if (fs::exists(side_journal, ignored)) disk().remove(side_journal);
}

// A run of format version 3 is set aside with its journal, which goes first so that the two are never both taken for
// finished.
void SavedRun::set_aside() {
  const std::unique_ptr<WriteLock> aside = lock_name_aside(target());
  if (std::error_code ignored; fs::exists(version3::journal_path(target()), ignored))
    disk().rename(version3::journal_path(target()), version3::journal_path(aside->target()));
  disk().rename(target(), aside->target());
  print_warning(fmt::format("'{}' has no checkpoint, so it starts afresh, and what it held is now in '{}'",
                            target().string(), aside->target().string()));
}

// A file is added to as it is unless it has an earlier format, or someone else may have it: under another name, as
// after `cp -al`, or as a writer that only seems to be dead.
RunWriter SavedRun::writer_for(Run& run) {
  if (!run.is_of_version3() && fs::hard_link_count(target()) == 1 && !lock_->was_broken())
    return {Fd(open(target().c_str(), O_RDWR | O_CLOEXEC)), run};
  Replacement file(target());
  RunWriter writer = RunWriter::create(file, run.instants(), options_.compress, false);
  file.publish();
  return writer;
}

// Returns false if there is no checkpoint to go back to.
bool SavedRun::resume() {
  require_no_log(dir_.dir());
  const bool maps = memory_.is_too_much(fs::file_size(target()));
  Run run = Run::for_writer(target());
  run.require_whole();
  const bool goes_back = options_.if_exists == IfExists::from_checkpoint;
  if (goes_back && run.instants().checkpoints.empty()) {
    if (holds_rows(run.tree())) set_aside();
    return false;
  }
  check_members_survive(run.zip(), Import({.map = false}));
  outcome_before_ = run.outcome();
  RunWriter writer = writer_for(run);
  const std::shared_ptr<const PieceFiles> files =
      writer.piece_files(maps ? Mapping::if_large : Mapping::if_they_do_not_fit);
  const auto& [present, checkpoints, last_whole] = writer.history().instants();
  auto checkpoint = checkpoints.rbegin();
  Pinned saved = (goes_back ? checkpoint->tree : last_whole.value_or(present)).pinned(files, true);
  while (hooks_ != nullptr && !hooks_->takes(saved)) {
    if (++checkpoint == checkpoints.rend()) fail(Errc::damaged, "it lacks the job's checkpoint");
    saved = checkpoint->tree.pinned(files, true);
  }
  const SavedTree wanted = goes_back ? checkpoint->tree : last_whole.value_or(present);
  if (goes_back) warn_of_lost_steering(present.pinned(files, false), saved, {});
  if (!goes_back && last_whole) {
    print_warning(fmt::format("'{}' goes on from its last flush that had every value, and not from the later ones",
                              target().string()));
  }
  load_saved(dir_.dir(), std::move(saved), target().string());
  if (hooks_ != nullptr) hooks_->before_writing();

  if (writer.journal().has_begun()) writer.mark({RunState::dead});
  const bool is_there_already =
      wanted.is_as_snapshot() && present.is_as_snapshot() && checkpoint == checkpoints.rbegin();
  if (goes_back ? !is_there_already : last_whole.has_value())
    writer.return_to(wanted, goes_back ? checkpoint->number : 0);
  Instant now = prepared(dir_.pin_whole());
  writer.track(now.tree);
  writer_.emplace(std::move(writer));
  folder_unsynced_ = true;
  record_and_unpin(std::move(now));
  return true;
}

void require_no_log(const Dir& dir) {
  if (logs_in(dir.pin()).empty()) return;
  fail(std::errc::invalid_argument,
       "a Log is open already, and would not go on from its saved counters; open it after the Autosave or the Job");
}

void load_saved(const Dir& dir, Pinned saved, const std::string& label) {
  constexpr std::size_t most_named = 10;
  const Pinned before = dir.pin();
  std::vector<std::string> overridden;
  find_overridden(before, saved, {}, overridden);
  const std::vector<Path> logs = logs_in(saved);
  dir.put({}, std::move(saved), CopyOptions::overwrite_existing);
  for (const Path& log : logs) ParameterRecord::inherit(dir.open_dir(log));
  if (overridden.empty()) return;
  const std::size_t named = std::min(overridden.size(), most_named);
  print_warning(fmt::format("warning: what '{}' has saved wins over what the program has set: {}{}", label,
                            fmt::join(std::span(overridden).first(named), "; "),
                            named == overridden.size() ? "" : fmt::format("; and {} more", overridden.size() - named)));
}

}  // namespace datafs::detail

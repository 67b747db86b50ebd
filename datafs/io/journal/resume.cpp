// `SavedRun`: starting, and going on with what is there.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/journal/job.hpp"
#include "datafs/io/journal/saved_run.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

bool has_log(const Pinned& node) {
  return node.is_directory() && (node.meta().contains("log") || std::ranges::any_of(node.children, has_log));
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

}  // namespace

SavedRun::SavedRun(Dir dir, const fs::path& path, AutosaveOptions options)
    : dir_(std::move(dir)),
      options_(std::move(options)),
      lock_(path),
      journal_path_(journal_path(lock_.target())),
      memory_(dir_, options_.memory) {
  if (!is_zip_name(path.string())) fail(std::errc::invalid_argument, "the name must end in .zip or .npz");
  std::error_code ignored;
  const bool exists =
      fs::exists(lock_.target(), ignored) || (fs::exists(journal_path_, ignored) && !is_empty_journal(journal_path_));
  if (exists && options_.if_exists == IfExists::fail) {
    fail(std::errc::file_exists, "it exists; set the option if_exists to IfExists::resume or IfExists::replace");
  }
  describe_job(lock_);
  resumed_ = exists && options_.if_exists != IfExists::replace && resume();
  if (!resumed_) save_anew(filtered(dir_.pin_whole()));
}

// Returns false if there is no checkpoint to go back to.
bool SavedRun::resume() {
  if (std::error_code ignored; !fs::exists(lock_.target(), ignored))
    fail(std::errc::no_such_file_or_directory, "only its journal '{}' is there, which is of no use without it",
         journal_path_.string());
  unshare_journal(journal_path_);
  Run run(lock_.target(), import_for_writer());
  run.require_whole();
  const bool goes_back = options_.if_exists == IfExists::from_checkpoint;
  if (goes_back && !run.has_checkpoint()) {
    if (run.has_journal()) {
      print_warning(fmt::format("'{}' has no checkpoint, so it starts afresh, and what it held is dropped",
                                lock_.target().string()));
      return false;
    }
    fail(std::errc::file_exists,
         "it is finished and has no checkpoint; IfExists::resume goes on from its end, and IfExists::replace starts "
         "afresh");
  }
  check_members_survive(run.zip(), import_for_writer());
  const Pinned on_disk = run.tree();
  Pinned saved = goes_back ? run.checkpoint().value_or(on_disk) : on_disk;
  if (goes_back) warn_of_lost_steering(on_disk, saved, {});
  load_saved(std::move(saved));
  go_on_with(run, on_disk, !goes_back);
  return true;
}

void SavedRun::load_saved(Pinned saved) {
  constexpr std::size_t most_named = 10;
  const Pinned before = dir_.dir().pin();
  if (has_log(before))
    fail(std::errc::invalid_argument,
         "a Log is open already, and would not go on from its saved counters; open it after the Autosave");
  std::vector<std::string> overridden;
  find_overridden(before, saved, {}, overridden);
  dir_.dir().put({}, std::move(saved), CopyOptions::overwrite_existing);
  if (overridden.empty()) return;
  const std::size_t named = std::min(overridden.size(), most_named);
  print_warning(fmt::format("warning: what '{}' has saved wins over what the program has set: {}{}",
                            lock_.target().string(), fmt::join(std::span(overridden).first(named), "; "),
                            named == overridden.size() ? "" : fmt::format("; and {} more", overridden.size() - named)));
}

// Neither the snapshot nor the journal's rows are written again.
void SavedRun::go_on_with(Run& run, const Pinned& on_disk, bool is_loaded) {
  Instant now = filtered(dir_.pin_whole());
  Tracker tracker(now.tree, run.replay(), on_disk, is_loaded);
  tracker.files = run.files();
  snapshot_stamp_ = stamp_of(lock_.target());
  digest_ = run.zip().digest();
  has_checkpoint_ = run.has_checkpoint();
  ahead_of_snapshot_ = run.has_journal();
  if (run.has_journal()) {
    journal_ = JournalWriter(journal_path_, *run.journal());
    journal_file_ = run.files().journal;
    tracker_ = std::move(tracker);
    folder_unsynced_ = true;
  } else {
    replace_journal(std::move(tracker), now.tree);
  }
  record(now);
}

}  // namespace datafs::detail

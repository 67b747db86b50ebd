// Opening the ranks' files, and choosing the instant of each.
#include "datafs/io/ranks/reading.hpp"

#include <deque>
#include <map>
#include <unordered_map>

#include "datafs/io/journal/run.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/ranks/joining.hpp"
#include "datafs/io/ranks/marks.hpp"
#include "datafs/io/ranks/whole.hpp"

namespace datafs::detail {
namespace {

using FilesByName = std::unordered_map<std::string, FilePtr>;

FilesByName files_by_name(const Folder& folder) {
  FilesByName files;
  for (FolderEntry& entry : folder.list()) {
    if (entry.file) files.emplace(std::move(entry.name), std::move(entry.file));
  }
  return files;
}

std::deque<Run> open_ranks(const FilesByName& files, const JobStretch& stretch, const Import& import) {
  std::deque<Run> runs;
  for (int rank = 0; rank < stretch.ranks; ++rank) {
    const auto file = files.find(stretch.file_of(rank));
    if (file == files.end()) fail_rank_file_is_missing(stretch.file_of(rank), stretch.ranks);
    doing("read", file->second->label(), [&] { runs.emplace_back(file->second, import).warn_of_problem(); });
  }
  return runs;
}

// By serial number.
std::map<std::uint64_t, Pinned> checkpoints_of_rank(Run& run) {
  std::map<std::uint64_t, Pinned> found;
  for (auto& checkpoint : doing("read", run.label(), [&] { return run.instants(); }).checkpoints) {
    if (const std::uint64_t serial = checkpoint_serial(checkpoint.tree); serial != 0)
      found[serial] = std::move(checkpoint.tree);
  }
  return found;
}

StretchTrees stretch_at_checkpoint(std::deque<Run>& runs, std::uint64_t serial) {
  StretchTrees stretch;
  for (Run& run : runs) {
    auto checkpoint = checkpoints_of_rank(run).extract(serial);
    if (!checkpoint)
      fail(Errc::damaged, "'{}' lacks the checkpoint {}, from which the job went on", run.label(), serial);
    stretch.ranks.push_back({std::move(checkpoint.mapped())});
  }
  return stretch;
}

void add_common_checkpoint(std::deque<Run>& runs, StretchTrees& stretch) {
  std::vector<std::map<std::uint64_t, Pinned>> all;
  std::map<std::uint64_t, std::size_t, std::greater<>> owners;
  for (Run& run : runs) {
    for (const auto& [serial, tree] : all.emplace_back(checkpoints_of_rank(run))) ++owners[serial];
  }
  const auto common = std::ranges::find_if(owners, [&](const auto& entry) { return entry.second == runs.size(); });
  if (common == owners.end()) return;
  for (std::size_t rank = 0; rank < runs.size(); ++rank)
    stretch.ranks[rank].checkpoint = std::move(all[rank][common->first]);
}

bool has_torn_field(const SharedNode& node) try {
  if (node.kind() == Kind::directory) return std::ranges::any_of(node.children(), has_torn_field);
  if (!node.is_placed() || node.is_series()) return false;
  return !are_of_one_instant(node.shares) || StretchBlocks(node.shares, &Share::set).has_too_few_cells();
} catch (const Error&) {
  return true;  // as when a rank has saved a new shape, and not yet its place
}

StretchTrees stretch_at_present(std::deque<Run>& runs, bool is_first) {
  StretchTrees stretch;
  for (Run& run : runs) {
    stretch.ranks.push_back({.present = run.tree(), .is_complete = run.outcome().state == RunState::finished});
    stretch.ranks.back().present.expand();
  }
  if (stretch.is_settled()) return stretch;
  const bool is_torn = has_torn_field(SharedNode::top_of({.stretches = {stretch}}));
  add_common_checkpoint(runs, stretch);
  if (is_torn && stretch.ranks.front().checkpoint) {
    stretch.set_values = StretchTrees::SetValues::at_checkpoint;
  } else if (is_torn && !is_first) {
    stretch.set_values = StretchTrees::SetValues::of_earlier_stretches;
  }
  return stretch;
}

// A rank keeps two checkpoints, so a quick job may get past the first ranks' while the last are being opened.
bool has_outrun_its_reader(const StretchTrees& stretch) {
  const auto has_made_one = [](const RankTrees& rank) { return checkpoint_serial(rank.present) > 1; };
  return !stretch.is_settled() && !stretch.ranks.front().checkpoint && std::ranges::any_of(stretch.ranks, has_made_one);
}

StretchTrees open_stretch(const FilesByName& files, const JobStretch& stretch, bool is_first, const Import& import) {
  constexpr int most_tries = 3;
  for (int tries = 1;; ++tries) {
    std::deque<Run> runs = open_ranks(files, stretch, import);
    if (stretch.checkpoint) return stretch_at_checkpoint(runs, *stretch.checkpoint);
    StretchTrees trees = stretch_at_present(runs, is_first);
    if (tries == most_tries || !has_outrun_its_reader(trees)) return trees;
  }
}

JobTrees open_trees(const Folder& folder, const FilesByName& files, const Manifest& manifest, const Import& import) {
  JobTrees job{folder.label()};
  for (const JobStretch& stretch : manifest)
    job.stretches.push_back(open_stretch(files, stretch, job.stretches.empty(), import));
  return job;
}

Manifest manifest_among(const FilesByName& files) {
  const auto file = files.find(std::string(manifest_name));
  if (file == files.end()) fail(std::errc::no_such_file_or_directory, "it has no {}", manifest_name);
  return parse_manifest(file->second->open().all().view());
}

// The folder is listed again after the manifest is read, since a job makes its files before it names them there.
SharedNode open_by_own_manifest(const Folder& folder, const Import& import) {
  return doing("read", folder.label(), [&] {
    const Manifest manifest = manifest_among(files_by_name(folder));
    return SharedNode::top_of(open_trees(folder, files_by_name(folder), manifest, import));
  });
}

Pinned joined_top(const SharedNode& top, const Folder& folder) {
  Pinned joined = joined_directory(top);
  joined.modified = std::max(joined.modified, folder.modified());
  return joined;
}

}  // namespace

Pinned open_job(const fs::path& folder, const Manifest& manifest, const Import& import) {
  return doing("read", folder.string(), [&] {
    const FolderPtr listed = disk_folder(folder, import);
    return joined_top(SharedNode::top_of(open_trees(*listed, files_by_name(*listed), manifest, import)), *listed);
  });
}

Pinned open_job(const Folder& folder, const Import& import) {
  return joined_top(open_by_own_manifest(folder, import), folder);
}

// Its metadata must say if it has not finished, since nobody asks the folder.
std::optional<Pinned> open_if_job(const Folder& folder, std::span<const FolderEntry> entries, const Import& import) {
  const auto is_manifest = [](const FolderEntry& entry) { return entry.file && entry.name == manifest_name; };
  if (std::ranges::none_of(entries, is_manifest)) return std::nullopt;
  const SharedNode top = open_by_own_manifest(folder, import);
  Pinned joined = joined_top(top, folder);
  if (top.job->stretches.empty() || !top.job->stretches.back().is_settled()) {
    Meta meta = joined.meta();
    meta.set(state_key, to_string(RunState::dead));
    joined.set_meta(std::move(meta));
  }
  return joined;
}

}  // namespace datafs::detail

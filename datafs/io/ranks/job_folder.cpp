#include "datafs/io/ranks/job_folder.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "datafs/io/disk/input.hpp"
#include "datafs/io/ranks/manifest.hpp"

namespace datafs::detail {
namespace {

Manifest manifest_of_job(const fs::path& folder) {
  std::optional<Manifest> manifest = read_manifest(folder);
  if (!manifest) fail(std::errc::no_such_file_or_directory, "it has no {}", manifest_name);
  return std::move(*manifest);
}

fs::path existing_rank_file(const fs::path& folder, const JobStretch& stretch, int rank) {
  fs::path file = folder / stretch.file_of(rank);
  if (std::error_code ignored; !fs::exists(file, ignored))
    fail_rank_file_is_missing(stretch.file_of(rank), stretch.ranks);
  return file;
}

// When a rank fails or dies, the launcher interrupts the others, or kills them.
bool says_more(RunState a, RunState b) {
  static constexpr std::array order = {RunState::running, RunState::failed, RunState::dead, RunState::interrupted,
                                       RunState::finished};
  return std::ranges::find(order, a) < std::ranges::find(order, b);
}

// No file can show yet whether its ranks are alive.
RunStatus status_of_new_job(const fs::path& folder) {
  const Time made = std::get<Time>(stamp_of(folder / manifest_name));
  if (Time::clock::now() - made < std::chrono::minutes(1)) return {.state = RunState::running, .flushed = made};
  return {.state = RunState::dead, .message = "it ended before it had made its files", .flushed = made};
}

bool holds_whole_series(const Pinned& node) {
  return node.meta().contains(whole_key) || std::ranges::any_of(node.children, holds_whole_series);
}

}  // namespace

bool is_job_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path / manifest_name, ignored);
}

std::vector<fs::path> rank_files_of(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const JobStretch& stretch : manifest_of_job(folder)) {
    for (int rank = 0; rank < stretch.ranks; ++rank) files.push_back(existing_rank_file(folder, stretch, rank));
  }
  return files;
}

RunStatus job_status(const fs::path& folder) {
  const Manifest manifest = manifest_of_job(folder);
  if (manifest.empty()) return status_of_new_job(folder);
  RunStatus job;
  Time flushed;
  std::vector<int> dead;
  for (int rank = 0; rank < manifest.back().ranks; ++rank) {
    RunStatus own = run_status(existing_rank_file(folder, manifest.back(), rank));
    flushed = std::max(flushed, own.flushed);
    if (own.state == RunState::dead) dead.push_back(rank);
    if (!says_more(own.state, job.state)) continue;
    job = std::move(own);
    if (!job.message.empty() && job.message.find("rank ") == std::string::npos)
      job.message = fmt::format("rank {}: {}", rank, job.message);
  }
  job.flushed = flushed;
  if (job.state == RunState::dead && job.message.empty() && std::ssize(dead) != manifest.back().ranks)
    job.message = fmt::format("rank {} died{}", dead.front(),
                              dead.size() > 1 ? fmt::format(", and {} more", dead.size() - 1) : "");
  if (manifest.back().checkpoint && job.state == RunState::finished) job.state = RunState::dead;
  return job;
}

Outcome job_outcome(const fs::path& folder) {
  const RunStatus status = run_status(folder);
  return {status.state == RunState::running ? RunState::dead : status.state, status.message};
}

void fail_rank_file_is_missing(const std::string& name, int ranks) {
  fail(Errc::damaged, "the job has {} ranks, but {} is not there; datafs::repair_file writes the rest to a new file",
       ranks, name);
}

void refuse_ranks_as_runs(const Files& files, const std::vector<std::string>& paths) {
  std::map<fs::path, fs::path> seen;  // a file of each job
  for (const std::string& path : paths) {
    if (paths.size() == 1 || path.find("rank-") == std::string::npos) continue;
    const fs::path file = files.split(path).on_disk;
    const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
    if (!is_rank_file_name(file.filename().string()) || !is_job_folder(folder)) continue;
    if (seen.try_emplace(fs::canonical(folder), file.filename()).first->second == file.filename()) continue;
    throw Error(make_error_code(std::errc::invalid_argument), "read", path,
                fmt::format("the files of a job's ranks are no independent runs; name their folder '{}' in their "
                            "place, which reads as one run with a column 'rank'",
                            folder.string()));
  }
}

void refuse_whole_columns(const Pinned& table, const std::string& path, const std::vector<std::string>& names) {
  if (table.find(whole_key) == nullptr) return;
  for (const std::string& name : names) {
    Pinned node = table;
    for (const std::string& step : Path(name).names()) {
      node.expand(1);
      const Pinned* child = node.find(step);
      node = child != nullptr ? Pinned(*child) : Pinned();
    }
    if (Path(name).names().empty()) continue;
    node.expand();
    if (!holds_whole_series(node)) continue;
    throw Error(Errc::wrong_shape, "read", path,
                fmt::format("'{0}' is whole and has a row for each step, while this table has one for each rank; read "
                            "it as '{1}/{0}', whose steps are in '{1}/{2}'",
                            name, path, whole_key));
  }
}

}  // namespace datafs::detail

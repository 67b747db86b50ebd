#include "datafs/io/status.hpp"

#include <fmt/chrono.h>

#include "datafs/catalog/runs.hpp"
#include "datafs/io/disk/input.hpp"
#include "datafs/io/journal/job.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/query/query.hpp"

namespace datafs {
namespace {

// A run that cannot be read still has a state.
std::string steps_of(Files& files, const std::string& path, const SplitPath& parts) try {
  const auto noted = parts.is_folder || !parts.inner.empty() ? std::nullopt : detail::noted_steps(parts.on_disk);
  return noted ? *noted : detail::log_steps(files.open(path));
} catch (const Error& error) {
  files.warn(error.what());
  return "";
}

// A run that is no file of its own has no time.
Table row_of_status(const std::string& state, const RunStatus& status, const std::string& steps) {
  const bool has_time = status.flushed != Time();
  const auto idle = std::chrono::floor<std::chrono::seconds>(Time::clock::now() - status.flushed);
  return Table(
      {{"state", state},
       {"host", status.host},
       {"process", status.process != 0 ? Array(status.process) : Array::blank(DType::int64, 1)},
       {"job", status.job},
       {"flushed", !has_time ? "" : fmt::format("{:%FT%TZ}", fmt::gmtime(Time::clock::to_time_t(status.flushed)))},
       {"seconds_ago", has_time ? Array(std::max<std::int64_t>(idle.count(), 0)) : Array::blank(DType::int64, 1)},
       {"step", steps},
       {"message", status.message}});
}

Table status_row(Files& files, const std::string& path) {
  const SplitPath parts = files.split(path);
  if (parts.is_folder && !parts.inner.empty() && !detail::is_in_job(parts))
    files.open(path);  // says that it is not there
  const auto file = find_run_file(parts.on_disk);
  if (!file && !state_of_run(files, path))
    throw Error(make_error_code(std::errc::invalid_argument), "tell the state of", path,
                "it is neither the .zip of a run nor a folder of such");
  RunStatus status;
  std::string state;
  try {
    if (file) status = run_status(*file);
    if (status.state == RunState::finished && (!file || !parts.inner.empty()))
      status.state = state_of_run(files, path).value_or(RunState::finished);
    state = to_string(status.state);
  } catch (const Error& error) {
    if (error.code().category() == std::generic_category()) throw;
    // A damaged file has no state, and must not hide those of the others.
    status = {.message = error.reason(), .flushed = std::get<Time>(detail::stamp_of(file.value_or(parts.on_disk)))};
  }
  return row_of_status(state, status, steps_of(files, path, parts));
}

std::vector<std::string> with_runs_for_folders(Files& files, const std::vector<std::string>& paths) {
  std::vector<std::string> runs;
  for (const std::string& path : paths) {
    const std::size_t before = runs.size();
    for (const std::string& run : find_runs(files, path)) {
      const std::string inside = (Path(path) / run).string();
      if (find_run_file(files.split(inside).on_disk) || state_of_run(files, inside)) runs.push_back(inside);
    }
    if (runs.size() == before) runs.push_back(path);
  }
  return runs;
}

}  // namespace

Table query_status(Files& files, const std::vector<std::string>& paths, const Progress& progress) {
  const std::vector<std::string> runs = with_runs_for_folders(files, paths);
  std::vector<Table> rows;
  for (const std::string& run : runs) {
    if (progress) progress(rows.size(), runs.size());
    rows.push_back(status_row(files, run));
  }
  return stack(rows, runs);
}

}  // namespace datafs

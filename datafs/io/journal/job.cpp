#include "datafs/io/journal/job.hpp"

#include <fmt/ranges.h>

#include <array>

#include "datafs/io/archive.hpp"
#include "datafs/io/files.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/status.hpp"

namespace datafs {

using namespace detail;

namespace {

// A command that has the lock is not the run's job.
std::optional<LockHolder> job_of(const fs::path& run) {
  std::optional<LockHolder> holder = WriteLock::holder_of(run);
  return holder && holder->writer == Writer::job ? holder : std::nullopt;
}

bool is_live(const std::optional<LockHolder>& job) { return job && job->counts_as_live(); }

// The lowest level that has rows since its parent's last holds the latest row.
std::string step_of(const Pinned& log) {
  const Meta::List& levels = log.meta()["log"]["levels"].list();
  const Meta::List& open = log.meta()["log"]["open"].list();
  for (std::size_t i = std::min(levels.size(), open.size()); i-- > 0;) {
    const Pinned* level = log.find(levels[i].as<std::string>());
    std::vector<std::string> counters;
    for (std::size_t k = 0; level != nullptr && k <= i; ++k) {
      const Pinned* counter = level->find(levels[k].as<std::string>());
      const std::size_t rows = counter != nullptr && counter->kind == Kind::value ? counter->outline().rows() : 0;
      if (rows <= open[i].as<std::size_t>()) break;
      const Array last = counter->source ? counter->source->rows(rows - 1, rows) : counter->array.slice(rows - 1, rows);
      counters.push_back(fmt::format("{} {}", counter->name, last.as<std::int64_t>()));
    }
    if (counters.size() == i + 1) return fmt::format("{}", fmt::join(counters, ", "));
  }
  return "no rows";
}

void find_steps(const Pinned& dir, const Path& path, std::vector<std::string>& steps) {
  if (!dir.meta()["log"]["levels"].empty())
    steps.push_back(fmt::format("{}: {}", path.empty() ? "." : path, step_of(dir)));
  for (const Pinned& child : dir.children) {
    if (child.is_directory()) find_steps(child, path / child.name, steps);
  }
}

}  // namespace

std::string_view to_string(RunState state) {
  return std::array{"running", "finished", "dead", "failed", "interrupted"}.at(static_cast<std::size_t>(state));
}

std::string to_string(const RunStatus& status) {
  return fmt::format("{}{}{}", to_string(status.state), status.message.empty() ? "" : ": ", status.message);
}

std::optional<fs::path> find_run_file(const fs::path& path) {
  if (const std::optional<ArchivePath> named = find_archive(path)) return named->archive;
  const SplitPath split = split_path(path);
  if (is_in_job(split)) return split.on_disk;
  return !split.is_folder && is_run_file(split.on_disk) ? std::optional(split.on_disk) : std::nullopt;
}

RunStatus run_status(const fs::path& archive) {
  return doing("look at", archive.string(), [&] {
    if (is_job_folder(archive)) return job_status(archive);
    std::error_code error;
    const fs::path real = fs::canonical(archive, error);
    if (error) fail(static_cast<std::errc>(error.value()), "{}", error.message());
    // A job has the lock before it opens its file, and until it has closed that. So one of the two looks finds it.
    std::optional<LockHolder> job = job_of(real);
    const Outcome stored = is_live(job) ? Outcome() : stored_outcome(real);
    if (stored.state != RunState::finished) job = job_of(real);
    RunStatus status{.state = is_live(job) ? RunState::running : stored.state,
                     .message = is_live(job) ? "" : stored.message,
                     .flushed = last_flush_of(real)};
    if (job && status.state != RunState::finished) {
      status.host = job->host;
      status.process = job->process;
      status.job = job->job;
    }
    return status;
  });
}

std::vector<std::string> detail::log_steps(Pinned top) {
  top.expand();
  std::vector<std::string> steps;
  find_steps(top, {}, steps);
  return steps;
}

}  // namespace datafs

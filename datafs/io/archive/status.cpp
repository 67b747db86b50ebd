#include "datafs/io/status.hpp"

#include <array>

#include "datafs/io/archive.hpp"
#include "datafs/io/files.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/ranks/job_folder.hpp"

namespace datafs {

using namespace detail;

namespace {

// A command that has the lock is not the run's job.
std::optional<LockHolder> job_of(const fs::path& run) {
  std::optional<LockHolder> holder = WriteLock::holder_of(run);
  return holder && holder->writer == Writer::job ? holder : std::nullopt;
}

bool is_live(const std::optional<LockHolder>& job) { return job && job->counts_as_live(); }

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

}  // namespace datafs

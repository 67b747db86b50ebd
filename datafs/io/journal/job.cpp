#include "datafs/io/journal/job.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "datafs/io/journal/run.hpp"
#include "datafs/io/status.hpp"
#include "datafs/io/text.hpp"

namespace datafs {

using namespace detail;

namespace {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return printable(name.data());
}

std::string scheduler_job() {
  for (const char* variable : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID"}) {
    if (const char* id = std::getenv(variable)) return printable(id);
  }
  return "";
}

// Returns when the note was last written. A lock may have none, or be caught while it is rewritten.
std::optional<Time> read_job_note(const fs::path& lock, RunStatus& status) try {
  constexpr std::size_t longest = 4096;
  if (std::error_code ignored; !fs::is_regular_file(lock, ignored)) return std::nullopt;
  const FilePtr file = disk_file(lock, Import({}));
  const Meta note = parse_json(file->head(longest).view());
  status.host = note["host"].as<std::string>();
  status.process = note["process"].as<std::int64_t>();
  status.job = note["job"].as<std::string>();
  return file->modified();
} catch (const Error&) {
  return std::nullopt;
}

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

void detail::describe_job(const WriteLock& lock) {
  lock.leave_note(to_json(Meta::Object{{"host", host_name()}, {"process", getpid()}, {"job", scheduler_job()}}));
}

std::string_view to_string(RunState state) {
  return std::array{"running", "finished", "dead", "failed", "interrupted"}.at(static_cast<std::size_t>(state));
}

RunStatus run_status(const fs::path& archive) {
  return doing("look at", archive.string(), [&] {
    constexpr auto patience = 6 * heartbeat;
    std::error_code error;
    const fs::path real = fs::canonical(archive, error);
    if (error) fail(static_cast<std::errc>(error.value()), "{}", error.message());
    RunStatus status{.flushed = std::get<Time>(stamp_of(real))};
    // A writer that finishes closes its file before it lets go of the lock.
    const bool is_locked = WriteLock::is_taken(real);
    const Outcome outcome = stored_outcome(real);
    status.state = outcome.state;
    status.message = outcome.message;
    if (!is_locked && !is_unfinished(real)) return status;
    const std::optional<Time> beat = read_job_note(hidden_beside(real, "lock"), status);
    const bool lives_elsewhere = beat && status.host != host_name() && Time::clock::now() - *beat < patience;
    if ((beat && is_locked) || lives_elsewhere) status.state = RunState::running;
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

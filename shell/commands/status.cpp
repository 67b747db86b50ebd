#include "datafs/io/status.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

// A run that cannot be read still has a state.
std::string steps_of(const Call& call, const std::string& path) try {
  return fmt::format("{}", fmt::join(log_steps(call.files().open(path)), "; "));
} catch (const Error& error) {
  report(fmt::format("warning: {}", error.what()));
  return "";
}

Table status_row(const Call& call, const std::string& path) {
  const auto archive = find_archive(path);
  if (!archive) throw UsageError(fmt::format("status takes the .zip files of runs, not '{}'", path));
  const RunStatus status = run_status(archive->archive);
  const auto idle = std::chrono::floor<std::chrono::seconds>(Time::clock::now() - status.flushed);
  return Table({{"state", std::string(to_string(status.state))},
                {"host", status.host},
                {"process", status.process != 0 ? Array(status.process) : Array::blank(DType::int64, 1)},
                {"job", status.job},
                {"flushed", fmt::format("{:%FT%TZ}", fmt::gmtime(Time::clock::to_time_t(status.flushed)))},
                {"seconds_ago", std::max<std::int64_t>(idle.count(), 0)},
                {"step", steps_of(call, path)}});
}

}  // namespace

int run_job_status(const Call& call) {
  const auto format = format_of(call);
  const std::vector<std::string> paths = call.paths();
  std::vector<Table> rows;
  for (const std::string& path : paths) {
    show_progress(rows.size(), paths.size());
    rows.push_back(status_row(call, path));
  }
  print_table(stack(rows, paths), format);
  return done;
}

}  // namespace datafs::shell

#include "datafs/io/archive.hpp"
#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {

int run_job_status(const Call& call) {
  const auto format = format_of(call);
  const std::vector<std::string> paths = call.paths();
  for (const std::string& path : paths) {
    if (!find_archive(path)) throw UsageError(fmt::format("status takes the .zip files of runs, not '{}'", path));
  }
  print_table(query_status(call.files(), paths, show_progress), format);
  return done;
}

}  // namespace datafs::shell

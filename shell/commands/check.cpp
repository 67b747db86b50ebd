#include "datafs/io/archive.hpp"
#include "datafs/io/status.hpp"
#include "shell/commands/commands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

// Such as "; the run is failed: exit status 3". A sound file need not hold a whole run.
std::string unless_finished(const std::string& path, std::string_view verb) {
  const auto file = find_run_file(path);
  const RunStatus status = file ? run_status(*file) : RunStatus();
  return status.state == RunState::finished ? "" : fmt::format("; the run {} {}", verb, to_string(status));
}

}  // namespace

int run_check(const Call& call) {
  const std::vector<std::string> paths = call.paths();
  if (call.has("repair") && (paths.size() != 1 || call.has("fold")))
    throw UsageError("--repair takes one PATH, and no --fold");
  const std::string repaired = call.path(call.value("repair"));
  int status = done;
  for (const std::string& path : paths) {
    const CheckResult result = call.has("repair") ? repair_file(path, repaired, call.load_options(), show_progress)
                                                  : check_file(path, call.load_options(), show_progress);
    for (const std::string& problem : result.problems) print(with_flags(problem) + '\n');
    if (call.has("repair")) {
      for (const std::string& node : result.left_out) print(fmt::format("{}: lacks {}\n", repaired, node));
      print(fmt::format("{}: has {}\n", repaired, result.left_out.empty() ? "all that could be read" : "the rest"));
    } else if (!result.problems.empty()) {
      status = failed;
    } else if (result.has_journal && call.has("fold")) {
      fold_journal(path, call.load_options());
      print(fmt::format("{}: ok, and its journal is folded in{}\n", path, unless_finished(path, "stays")));
    } else {
      print(fmt::format("{}: ok{}{}\n", path,
                        result.has_journal ? ", with a journal that numpy does not see; --fold folds it in" : "",
                        unless_finished(path, "is")));
      for (const std::string& line : result.understood) print("  " + line + '\n');
      if (paths.size() != 1) continue;
      for (const std::string& line : result.roles) print("  " + line + '\n');
    }
  }
  return status;
}

}  // namespace datafs::shell

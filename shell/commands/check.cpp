#include "datafs/io/archive/check.hpp"

#include "datafs/io/archive/change.hpp"
#include "shell/commands/commands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {

int run_check(const Call& call) {
  const std::vector<std::string> paths = call.paths();
  if (call.has("repair") && (paths.size() != 1 || call.has("fold")))
    throw UsageError("--repair takes one PATH, and no --fold");
  const std::string repaired = call.path(call.value("repair"));
  if (call.has("repair") && std::filesystem::exists(repaired)) {
    throw Error(make_error_code(std::errc::file_exists), "repair to", repaired,
                "it exists, and a repair writes only a new file");
  }
  int status = done;
  for (const std::string& path : paths) {
    detail::CheckResult result = detail::check(path, call.load_options(), show_progress);
    for (const std::string& problem : result.problems) print(problem + '\n');
    if (call.has("repair")) {
      save(std::move(result.sound), repaired);
      for (const std::string& node : result.left_out) print(fmt::format("{}: lacks {}\n", repaired, node));
      print(fmt::format("{}: has {}\n", repaired, result.left_out.empty() ? "all that could be read" : "the rest"));
    } else if (!result.problems.empty()) {
      status = failed;
    } else if (result.has_journal && call.has("fold")) {
      detail::change_archive(path, {call.load_options()}, [](const Dir&) {});
      print(fmt::format("{}: ok, and its journal is folded in\n", path));
    } else {
      print(fmt::format("{}: ok{}\n", path,
                        result.has_journal ? ", with a journal that numpy does not see; --fold folds it in" : ""));
    }
  }
  return status;
}

}  // namespace datafs::shell

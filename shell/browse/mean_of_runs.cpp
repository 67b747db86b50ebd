// "Mean of runs" in a plot of any paths: which of them it averages.
#include <fmt/ranges.h>

#include "shell/browse/explorer.hpp"
#include "shell/browse/operands.hpp"

namespace datafs::shell {
namespace {

using Texts = std::vector<std::string>;

// Its place in its file, or the name of a file that many runs have, such as `train.csv`.
std::string table_within_run(const Files& files, const std::string& path) {
  const SplitPath split = files.split(path);
  const std::string name = split.on_disk.filename().string();
  const bool is_log = is_table_file(name) && stem_of(name).find_first_of("0123456789") == std::string_view::npos;
  return fmt::format("{}/{}", is_log ? name : "", fmt::join(split.inner, "/"));
}

// The globs that find several paths stay apart, and so do different tables.
std::vector<Condition> sets_of_like_tables(const Files& files, const std::vector<Condition>& conditions) {
  const auto table_of = [&](std::string_view path) { return table_within_run(files, std::string(path)); };
  std::vector<Condition> sets;
  Texts singles;
  for (const Condition& condition : conditions) {
    if (condition.paths.size() == 1) {
      singles.push_back(condition.paths.front());
      continue;
    }
    for (const Texts& paths : partitioned(condition.paths, table_of))
      sets.push_back({paths == condition.paths ? condition.operand : glob_of_paths(paths), paths});
  }
  for (const Texts& paths : partitioned(singles, table_of)) sets.push_back({glob_of_paths(paths), paths});
  return sets;
}

Texts globs_of_folders(const Runs& runs) {
  std::map<std::string, std::string, std::less<>> folders;
  for (std::size_t row = 0; row < runs.paths.size(); ++row) folders[runs.paths[row]] = runs.shared_folders[row];
  Texts globs;
  for (const Texts& paths : partitioned(runs.paths, [&](std::string_view path) { return folders.find(path)->second; }))
    globs.push_back(glob_of_paths(paths));
  return globs;
}

void add_quoted_once(Texts& list, const std::string& name) {
  if (std::ranges::count(list, quote_name(name)) == 0) list.push_back(quote_name(name));
}

}  // namespace

// The operands, `with` and `by` that average just the runs that are alike. No operands if none are known to be.
Call Explorer::usual_means(const std::vector<Condition>& conditions, const Call& command) {
  Call means;
  Files quiet = files_.for_another_thread([](const std::string& /*message*/) {});  // the plot gives the warnings
  for (const Condition& set : sets_of_like_tables(files_, conditions)) {
    const Runs runs = RunsReader::of_tables(quiet, set.paths, parameter_names(command));
    if (const std::string retries = describe_retries(runs, command.list("runs")); !retries.empty())
      warnings_.push_back(retries);
    Texts globs = {set.operand};
    for (const std::string& key : usual_keys(runs, command.list("runs"))) {
      if (key == runs.name_at(Runs::source_place)) return {};
      if (key == runs.name_at(Runs::folder_place)) {
        globs = globs_of_folders(runs);
        continue;
      }
      add_quoted_once(means.options["by"], key);
      for (const std::string& name : runs.with) add_quoted_once(means.options["with"], name);
    }
    means.operands.insert(means.operands.end(), globs.begin(), globs.end());
  }
  return means;
}

Call Explorer::with_means_of_runs(const Call& call, Call command) {
  const Texts by = command.list("by");
  const bool is_by_name = by == Texts{pattern_key};
  if (std::ranges::count(by, glob_column) != 0) command.options.erase("mean");
  if (call.value("view") != "plot" || (!command.has("mean") && !is_by_name)) return command;
  const std::vector<Condition> conditions = conditions_of(call, command);
  const bool are_single = std::ranges::all_of(conditions, [](const Condition& one) { return one.paths.size() == 1; });
  if (is_by_name || (are_single && !by.empty())) {
    Texts paths;
    for (const Condition& condition : conditions)
      paths.insert(paths.end(), condition.paths.begin(), condition.paths.end());
    command.operands = alike_runs(files_, paths);
    command.options["mean"] = {""};
    if (is_by_name) command.options.erase("by");
    return command;
  }
  if (!by.empty() || (are_single && conditions.size() == 1)) return command;

  const std::string key =
      fmt::format("{} {} {} {}", version(call), command.operands, command.values("with"), command.values("runs"));
  const Call& means = kept(means_, key, [&] {
    Call made = usual_means(conditions, command);
    if (made.operands.empty()) warnings_.push_back(unlike_runs_message);
    return made;
  });
  if (means.operands.empty()) {
    command.options.erase("mean");
    command.options.erase("carry");
    return command;
  }
  command.operands = means.operands;
  for (const auto& [option, names] : means.options) command.options[option] = names;
  return command;
}

}  // namespace datafs::shell

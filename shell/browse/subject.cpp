// Which table the rows of a node come from, and which of its columns are shown.
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "datafs/catalog/levels.hpp"
#include "shell/browse/explorer.hpp"

namespace datafs::shell {
namespace {

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

// As in "/sse/mean".
std::string last_names(const std::string& path, std::size_t count) {
  const std::vector<std::string> names = Path(path).names();
  return fmt::format("/{}", fmt::join(std::span(names).last(std::min(count, names.size())), "/"));
}

// Statistics leave out the others unless they are named.
bool is_summarised(const Pinned& column, const StatsQuery& stats) {
  if (std::ranges::count(stats.by, column.name) + std::ranges::count(stats.over, column.name) != 0) return false;
  const DType type = column.outline().dtype;
  const auto applies = [&](const Reducer& reducer) { return reducer.result_type(type).has_value(); };
  return stats.reducers.empty() ? type != DType::string : std::ranges::all_of(stats.reducers, applies);
}

}  // namespace

bool is_summary(const Call& call) {
  return call.value("view") == "summary" || call.has("by") || call.has("stat") || call.has("over") ||
         call.has("derive");
}

// A level above the root stays out of reach, since the paths that are asked for begin below it.
Explorer::Subject Explorer::find_subject(const Call& call) {
  Subject subject;
  std::string ending;
  for (const std::string& asked : call.values("path")) {
    const std::string path = '/' + asked;
    if (ending.empty() || !path.ends_with(ending)) {
      Call of_one;
      of_one.options["path"] = {asked};
      const std::string first = first_path(of_one);
      const std::optional<PlaceInLevel> place = place_in_level(files_, first);
      if (!place) return {};
      ending = last_names(first, place->depth);
      if (!path.ends_with(ending)) return {};
      for (const std::string& key : place->keys) add_once(subject.keys, key);
      add_once(subject.columns, place->column);
    }
    add_once(subject.levels, path.substr(0, path.size() - ending.size()));
  }
  return subject;
}

const Explorer::Subject& Explorer::subject(const Call& call) {
  return kept(subject_, fmt::format("{} {}", version(call), call.values("path")), [&] { return find_subject(call); });
}

Call Explorer::on_its_level(const Call& call) {
  Call moved;
  moved.options = call.options;
  if (call.value("view") == "runs") return moved;
  if (call.has("level")) {
    std::vector<std::string>& paths = moved.options["path"];
    if (paths.empty()) paths.emplace_back();
    for (std::string& path : paths) path += '/' + call.value("level");
    return moved;
  }
  const Subject& found = subject(call);
  if (found.levels.empty()) return moved;
  moved.options["path"] = found.levels;
  if (call.has("columns") || call.has("per-run") || call.has("derive")) return moved;
  const bool shows_keys = call.value("view") == "table" && !is_summary(call);
  std::vector<std::string> columns = shows_keys ? found.keys : std::vector<std::string>();
  for (const std::string& name : found.columns) add_once(columns, name);
  for (const Query::Calculation& calculation : call.parsed().query.calc) add_once(columns, calculation.name);
  moved.options["columns"] = {list_of_names(columns)};
  return moved;
}

std::string list_of_names(std::vector<std::string> names) {
  std::ranges::transform(names, names.begin(), quote_name);
  return fmt::format("{}", fmt::join(names, ","));
}

std::vector<std::string> columns_to_choose(const Table& offered, const Call& command) {
  if (!is_summary(command)) return offered.names();
  const StatsQuery stats = stats_query_of(command);
  std::vector<std::string> names;
  for (std::size_t c = 0; c < offered.columns(); ++c) {
    const Pinned& column = offered.source(c);
    const bool labels_paths = is_source_name(column.name) && c == 0;
    if (!labels_paths && is_summarised(column, stats)) names.push_back(column.name);
  }
  return names;
}

std::vector<std::string> columns_left(const Table& offered, const Call& command) {
  const std::vector<std::string> listed = command.list("hide");
  const std::unordered_set<std::string> hidden(listed.begin(), listed.end());
  std::vector<std::string> names = columns_to_choose(offered, command);
  std::erase_if(names, [&](const std::string& name) { return hidden.contains(name); });
  if (names.empty()) throw UsageError("all the columns are hidden");
  return names;
}

}  // namespace datafs::shell

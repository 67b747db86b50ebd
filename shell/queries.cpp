#include "shell/queries.hpp"

#include <unistd.h>

#include <algorithm>

#include "datafs/table/expression.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {

namespace {

Query::Calculation parse_calculation(const std::string& option, const std::string& text) {
  const std::size_t equals = text.find('=', text.starts_with('`') ? text.find('`', 1) : 0);
  std::string name = text.substr(0, equals);
  name.erase(name.find_last_not_of(" \t") + 1).erase(0, name.find_first_not_of(" \t"));
  std::erase(name, '`');
  if (equals == std::string::npos || name.empty() || text[equals + 1] == '=')
    throw UsageError(fmt::format("--{} takes NAME=EXPR, not '{}'", option, text));
  return {name, text.substr(equals + 1)};
}

std::vector<Reducer> reducers_of(const Call& call, const std::string& option) try {
  const std::vector<std::string> names = call.list(option);
  return {names.begin(), names.end()};
} catch (const Error& error) {
  throw UsageError(error.what());
}

Query::BurnIn burn_in_of(const Call& call) try {
  return call.value("burn-in") == "auto" ? Query::BurnIn{.automatic = true} : Query::BurnIn{call.count("burn-in", 0)};
} catch (const UsageError&) {
  throw UsageError(fmt::format("--burn-in takes auto or a number of rows, not '{}'", call.value("burn-in")));
}

}  // namespace

Query query_of(const Call& call, std::vector<std::string> paths) {
  Query query{.paths = std::move(paths), .columns = call.list("columns"), .flatten = call.has("flatten")};
  query.short_columns = static_cast<ShortColumns>(call.choice("short", {"pad", "repeat", "cut"}));
  for (const std::string& text : call.values("calc")) query.calc.push_back(parse_calculation("calc", text));
  const std::vector<std::string> conditions = call.values("where");
  for (const std::string& condition : conditions) {
    query.where +=
        conditions.size() == 1 ? condition : fmt::format("{}({})", query.where.empty() ? "" : " and ", condition);
  }
  const std::vector<std::string> keys = call.list("sort");
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const bool descending = call.quoted_list("sort")[i].starts_with('-');  // but not within backticks
    query.sort.emplace_back(keys[i].substr(descending ? 1 : 0), descending);
  }
  query.runs = call.list("runs");
  query.from_path = call.values("from-path");
  query.burn_in = burn_in_of(call);
  return query;
}

Query query_of(const Call& call) { return query_of_operands(call, call.operands); }

Query query_of_operands(const Call& call, std::span<const std::string> operands) {
  Query query = query_of(call, call.paths(operands));
  // The columns should not depend on how many paths a glob happens to match.
  query.with_source = query.paths != std::vector{call.path(operands.front())};
  query.progress = show_progress;
  query.remark = report;
  // Here, since the browser's requests must not be able to name another file.
  query.with = call.list("with");
  if (call.has("join")) query.join = {call.path(call.value("join")), call.list("on"), reducers_of(call, "join-stat")};
  if (!call.has("join") && (call.has("on") || call.has("join-stat")))
    throw UsageError("--on and --join-stat need --join");
  return query;
}

StatsQuery stats_query_of(const Call& call) {
  StatsQuery stats{.by = call.list("by"), .carry = call.has("carry")};
  if (stats.carry && stats.by.empty()) throw UsageError("--carry needs --by, whose last key it goes along");
  stats.reducers = reducers_of(call, "stat");
  stats.over = call.list("over");
  for (const std::string& text : call.values("derive")) stats.derive.push_back(parse_calculation("derive", text));
  return stats;
}

StatsQuery stats_query_of_command(const Call& call) {
  StatsQuery stats = stats_query_of(call);
  stats.advise = isatty(STDERR_FILENO) != 0;
  return stats;
}

std::optional<TextFormat> format_of(const Call& call) {
  constexpr std::array styles = {TextStyle::tsv, TextStyle::csv, TextStyle::json, TextStyle::emer};
  if (!call.has("format")) return std::nullopt;
  return TextFormat{styles.at(call.choice("format", {"tsv", "csv", "json", "emer"})), !call.has("no-guard")};
}

CopyFilesOptions copy_options_of(const Call& call) {
  return {.overwrite = call.has("force"),
          .save = {.compress = call.has("compress"), .guard_formulas = !call.has("no-guard")},
          .load = call.load_options(),
          .progress = show_progress};
}

void check_is_not_read(const std::vector<std::string>& paths, const std::string& destination) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(destination, ignored)) return;
  for (const std::string& path : paths) {
    if (std::filesystem::equivalent(split_path(path).on_disk, destination, ignored))
      throw UsageError(fmt::format("'{}' is being read, and the result would replace all that it holds", destination));
  }
}

void copy_table(const Call& call, const Table& table, const std::string& name, const std::string& destination) {
  Pinned node = table.to_directory();
  node.name = name;
  copy_nodes({std::move(node)}, destination, copy_options_of(call));
}

Table runs_view(const Table& runs, const Query& query) {
  Table table = query.where.empty() ? runs : where(runs, query.where);
  if (!query.sort.empty()) table = table.sort(query.sort);
  return query.columns.empty() ? table : table.select(query.columns);
}

}  // namespace datafs::shell

#include "shell/queries.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>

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

double parse_real(const std::string& option, std::string_view text) {
  double x = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), x);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(x))
    throw UsageError(fmt::format("--{} needs a number, not '{}'", option, text));
  return x;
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

Axis axis_of(const Call& call, const std::string& name) {
  const std::vector<std::string> logs = call.list("log");
  Axis axis{.log = std::ranges::count(logs, name) != 0};
  const std::string option = name + "-range";
  if (!call.has(option)) return axis;
  const std::string range = call.value(option);
  const std::size_t colon = range.find(':');
  if (colon == std::string::npos) throw UsageError(fmt::format("--{} takes LOW:HIGH, not '{}'", option, range));
  if (colon != 0) axis.min = parse_real(option, range.substr(0, colon));
  if (colon + 1 != range.size()) axis.max = parse_real(option, range.substr(colon + 1));
  return axis;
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
  for (const std::string& key : call.list("sort"))
    query.sort.emplace_back(key.substr(key.starts_with('-') ? 1 : 0), key.starts_with('-'));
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
  StatsQuery stats{.by = call.list("by"), .carry = call.has("carry"), .runs = call.list("runs")};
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

PlotOptions plot_options_of(const Call& call) {
  for (const std::string& name : call.list("log")) {
    if (name != "x" && name != "y" && name != "right")
      throw UsageError(fmt::format("--log takes x, y or right, not '{}'", name));
  }
  PlotOptions options{.kind = static_cast<PlotKind>(call.choice("kind", plot_kind_names())),
                      .x = call.value("x"),
                      .columns = call.list("columns"),
                      .by = call.list("by"),
                      .mean = call.has("mean"),
                      .band = static_cast<Band>(call.choice("band", {"sem", "sd", "none", "mcse"})),
                      .right = call.list("right"),
                      .best = static_cast<Best>(call.choice("best", {"none", "min", "max"})),
                      .x_axis = axis_of(call, "x"),
                      .y_axis = axis_of(call, "y"),
                      .right_axis = axis_of(call, "right"),
                      .bins = call.count("bins", 0),
                      .title = call.value("title")};
  if (call.has("row")) options.row = call.count("row", 0);
  for (const std::string option : {"hline", "vline"}) {
    for (const std::string& text : call.values(option)) {
      const std::size_t colon = text.find(':');
      options.references.push_back({parse_real(option, text.substr(0, colon)),
                                    colon == std::string::npos ? text : text.substr(colon + 1), option == "vline"});
    }
  }
  return options;
}

Query for_plot(Query query) {
  query.columns.clear();
  query.plot_hints = true;
  return query;
}

}  // namespace datafs::shell

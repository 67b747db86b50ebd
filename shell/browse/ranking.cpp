// The groups of a folder's runs, ranked: `datafs compare`, or `datafs stats` where nothing says which way is better.
#include <cmath>

#include "datafs/query/differences.hpp"
#include "datafs/table/rounding.hpp"
#include "shell/aligned.hpp"
#include "shell/browse/explorer.hpp"
#include "shell/browse/operands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

// A column of the page. It is sorted by the table's column `name`.
struct RankingColumn {
  std::string name, label;
  std::vector<std::string> cells;
  bool is_text = false;
};

RankingColumn plain_column(const Table& table, const std::string& name, const std::string& label) {
  const Array column = table.column(name);
  RankingColumn made{name, label, {}, column.dtype() == DType::string};
  for (std::size_t row = 0; row < column.rows(); ++row)
    made.cells.push_back(column.is_missing(row) ? "" : short_text(column, row));
  return made;
}

RankingColumn mean_column(const Table& table, const std::string& value) {
  RankingColumn made = plain_column(table, value + "/mean", value);
  const View<double> mean = table.column<double>(made.name), error = table.column<double>(value + "/err");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (std::isfinite(error[row])) made.cells[row] = text_with_error(mean[row], error[row]);
  }
  return made;
}

// So many p are corrected together.
std::size_t comparisons_in(const Comparison& comparison) {
  const std::string name = comparison.values.front() + "/p";
  if (!comparison.table.contains(name)) return 0;
  const View<double> p = comparison.table.column<double>(name);
  return static_cast<std::size_t>(
      std::count_if(p.data(), p.data() + p.size(), [](double x) { return !std::isnan(x); }));
}

// The baseline, and unless that was named, the groups that tie with it.
std::vector<std::size_t> rows_at_the_top(const Comparison& comparison, bool is_named) {
  if (comparison.better == CompareQuery::Better::hinted) return {};
  const View<double> mean = comparison.table.column<double>(comparison.values.front() + "/mean");
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < mean.size(); ++row) {
    if (row == comparison.baseline || (!is_named && mean[row] == mean[comparison.baseline])) rows.push_back(row);
  }
  return rows;
}

std::vector<RankingColumn> ranking_columns(const Comparison& comparison, const RunsView& view) {
  const Table& table = comparison.table;
  const std::string& first = comparison.values.front();
  std::vector<RankingColumn> columns;
  for (const std::string& key : comparison.keys) {
    RankingColumn& column = columns.emplace_back(plain_column(table, key, key == glob_column ? "runs of" : key));
    if (key != glob_column && !is_source_name(key)) continue;
    for (std::string& path : column.cells) path = view.run_of(path);
  }
  columns.push_back(mean_column(table, first));
  columns.push_back(plain_column(table, first + "/count", "runs"));
  if (table.contains(first + "/diff")) {
    const RoundedDifferences rounded = rounded_differences(comparison, first);
    columns.push_back({first + "/diff", "difference", rounded.differences});
    if (rounded.has_intervals) columns.push_back({first + "/low", "95% interval", rounded.intervals});
    if (rounded.has_intervals)
      columns.push_back({first + "/p", comparisons_in(comparison) > 1 ? "p (Holm)" : "p", rounded.chances});
  }
  if (table.contains(first + "/never")) columns.push_back(plain_column(table, first + "/never", "without a value"));
  for (const char* left_out : {"unfinished", "changed"}) {
    if (table.contains(left_out) && std::ranges::count(comparison.keys, left_out) == 0)
      columns.push_back(plain_column(table, left_out, left_out));
  }
  for (const std::string& value : std::span(comparison.values).subspan(1)) columns.push_back(mean_column(table, value));
  return columns;
}

}  // namespace

// Its warnings go with it, as notes. Those that matter most are in the list of the runs that went wrong.
Explorer::Ranked Explorer::ranked(const Call& call) {
  Call command = runs_view_of(call).ranking();
  command.options.insert(reading_options_.begin(), reading_options_.end());
  const std::string name = command.has("better") ? "compare" : "stats";
  Ranked result = kept(ranked_, version(call) + command_line(name, command), [&] {
    Ranked made;
    const auto notes = std::make_shared<std::vector<std::string>>();
    Files files =
        files_.for_another_thread([notes](const std::string& note) { notes->push_back(shown(with_flags(note))); });
    const Query query = query_of_view(command, conditions_of(call, command));
    ParsedOptions options = command.parsed();
    options.compare.incomplete = as_paths_of_runs(options.compare.incomplete);
    if (command.has("better")) {
      made.comparison = query_compare(files, query, options.compare);
    } else {
      made.comparison = {.table = query_stats(files, query, options.stats), .keys = options.stats.by};
      for (const Query::Calculation& value : query.per_run) made.comparison.values.push_back(value.name);
    }
    made.notes = *notes;
    if (const std::size_t count = comparisons_in(made.comparison); count > 1) {
      made.notes.push_back(
          fmt::format("p has Holm's correction for {} comparisons. The intervals have none, so one may leave out 0 "
                      "though p is above 0.05.",
                      count));
    }
    return made;
  });
  // An order stays in the address though its column may have gone.
  const std::vector<SortKey> order = parse_options({{"sort", call.values("rank-sort")}}).query.sort;
  if (order.size() == 1 && result.comparison.table.contains(order.front().column)) {
    result.comparison.sort(order);
    command.options["sort"] = call.values("rank-sort");
  }
  result.command = command_line(name, command);
  return result;
}

Meta Explorer::ranking(const Call& call) {
  const Ranked made = ranked(call);
  const Comparison& comparison = made.comparison;
  const std::vector<std::size_t> best = rows_at_the_top(comparison, call.has("baseline"));
  Meta::List fields;
  std::vector<Meta::List> cells(comparison.table.rows());
  for (RankingColumn& column : ranking_columns(comparison, runs_view_of(call))) {
    fields.emplace_back(Meta::Object{
        {"name", shown(column.name)}, {"label", shown(column.label)}, {"text", column.is_text}, {"sortable", true}});
    if (!call.has("baseline") && column.name == comparison.values.front() + "/diff") {
      for (const std::size_t row : best) column.cells[row] = best.size() == 1 ? "best" : "tied";
    }
    for (std::size_t row = 0; row < cells.size(); ++row) cells[row].emplace_back(shown(column.cells[row]));
  }
  return Meta::Object{{"fields", std::move(fields)},
                      {"cells", cells},
                      {"best", Meta::List(best.begin(), best.end())},
                      {"command", shown(made.command)},
                      {"notes", made.notes}};
}

// Those of the first run that has any, among a few.
Meta Explorer::labels(const Call& call) {
  constexpr std::size_t most_tried = 3;
  runs_view_of(call);
  return kept(labels_, runs_.key, [&]() -> Meta {
    const Runs& runs = runs_.value;
    std::vector<std::string> measured;
    for (const Runs::Measure& measure : runs.measures) {
      if (!measure.is_progress) measured.push_back(measure.name);
    }
    Files quiet = files_.for_another_thread([](const std::string& /*message*/) {});
    Meta::List found;
    for (std::size_t row = 0, tried = 0; row < runs.paths.size() && found.empty() && tried < most_tried; ++row) {
      if (!runs.has_table[row]) continue;
      ++tried;
      for (const RowLabel& label : labels_within_steps(query_table(quiet, {.paths = {runs.paths[row]}}), measured)) {
        Meta::List conditions;
        for (const std::string& condition : label.conditions) conditions.emplace_back(shown(condition));
        found.emplace_back(Meta::Object{{"column", shown(label.column)},
                                        {"conditions", std::move(conditions)},
                                        {"hasHeldOut", label.has_held_out}});
      }
    }
    return Meta::Object{{"labels", std::move(found)}};
  });
}

}  // namespace datafs::shell

#include <algorithm>

#include "datafs/plot/detail/fitted_models.hpp"
#include "datafs/plot/detail/roles.hpp"
#include "datafs/plot/detail/selection.hpp"
#include "datafs/query/detail/fitted_rows.hpp"
#include "datafs/query/detail/labelled_series.hpp"
#include "datafs/query/detail/nothing.hpp"
#include "datafs/query/detail/plot_scanner.hpp"
#include "datafs/query/detail/statistics_plot.hpp"

namespace datafs {

using namespace detail;

namespace {

// A plot needs the hints of directories, and keys besides the columns that it draws.
Query with_hints(Query query) {
  query.columns.clear();
  query.plot_hints = true;
  return query;
}

// A plot looks at the first path before it reads them all, and may read them again, which a pipe does not allow.
Files keeping_paths_open(Files& files, const Query& query) {
  if (query.paths.empty()) fail(std::errc::invalid_argument, "a query needs at least one path");
  Names kept = {query.paths.front()};
  std::ranges::copy_if(query.paths, std::back_inserter(kept), [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_other(path, ignored);
  });
  return files.with_tables_open(kept);
}

Plot plot_of_rows(Files& files, const PlotPaths& all, const PlotPaths& drawn, const PlotOptions& asked) {
  const Query& query = drawn.query;
  const Names& conditions = drawn.conditions;
  const Table head = query_plot_head(files, query, asked);
  PlotOptions options = doing("plot", query.paths.front(),
                              [&] { return with_labels_apart(head, for_model(asked, head), all.query.paths.size()); });
  options.resolution = asked.resolution;
  PlotScanner scanner(files, query, options, head, conditions);
  PlotRows rows = scanner.rows();
  rows.all_series = series_if_some_are_hidden(all, drawn, [&](const Names& keys) {
    PlotScanner of_all(files, all.query, options, head, all.conditions);
    of_all.keep_quiet();
    return keys_in(of_all.rows(), keys);
  });
  PlotOptions of_conditions = options;
  if (!conditions.empty()) of_conditions.by.insert(of_conditions.by.begin(), scanner.condition_key());
  Plot picture = doing("plot", query.paths.front(), [&] { return plot_rows(rows, of_conditions); });
  if (options.notes) note_runs_left_out(picture, scanner.left_out(), query);
  return picture;
}

// The values of `Query::per_run` are drawn across runs, and along the last key unless x is given. Without any key,
// each path has its bar.
PlotOptions of_values_per_run(PlotOptions options, const Query& query) {
  if (query.per_run.empty()) return options;
  const bool is_of_all_runs = options.kind == PlotKind::histogram || options.kind == PlotKind::scatter;
  if (options.x.empty() && !options.by.empty() && !is_of_all_runs) {
    options.x = options.by.back();
    options.by.pop_back();
  }
  if (options.x.empty() && !is_of_all_runs && query.paths.size() > 1) options.x = source_column;
  options.mean = options.mean || is_of_all_runs || !options.x.empty();
  if (!options.columns.empty()) return options;
  for (const Query::Calculation& value : query.per_run) {
    if (value.name != options.x && !is_among(options.by, value.name)) options.columns.push_back(value.name);
  }
  return options;
}

// Points are fitted as they are drawn, so the errors that a model is given become those of its column.
void draw_errors_of_model(Files& files, Query& query, PlotOptions& options) {
  const Table head = query_plot_head(files, query, options);
  refuse_lost_errors(query, head, options.model);
  const FitModel model = doing("plot", query.paths.front(), [&] { return FitModel(head, options.model); });
  const std::string y = model.output(), own = (y.ends_with(mean_suffix) ? stat_of(y) : y) + "/err";
  if (y.empty() || options.mean || options.model.error == "none") return;
  std::string error = std::exchange(options.model.error, {});
  const std::string column = model.error_column();
  if (error.empty() && !column.empty() && column.find('/') == std::string::npos) error = '`' + column + '`';
  if (!error.empty()) query.calc.push_back({own, error});
}

// Interpolated rows are drawn along their grid, and averaged only there.
std::string x_of_grid(Files& files, const Query& query, const PlotOptions& options) {
  const bool is_of_points = options.kind == PlotKind::histogram || options.kind == PlotKind::scatter;
  if (!has_grid(query) || !query.per_run.empty() || is_of_points) return options.x;
  if (!options.x.empty()) {
    if (options.mean || !options.by.empty()) refuse_statistics_across_grid(query, union_of(options.by, {options.x}));
    return options.x;
  }
  return first_rows(files, query, options).schema(options.roles).x == query.grid.column ? "" : query.grid.column;
}

}  // namespace

Table query_plot_head(Files& files, const Query& asked, const PlotOptions& options) {
  const Query query = PlotPaths{with_hints(asked)}.drawn(files).query;
  Table head = first_rows(files, query, options);
  const auto is_there = [&](const std::string& name) {
    return head.contains(name) || head.contains(name + std::string(mean_suffix));
  };
  const Names named =
      union_of(union_of(union_of(options.columns, options.right), union_of(options.by, query.runs)), {options.x});
  if (query.paths.size() > 1 && (options.columns.empty() || !std::ranges::all_of(named, is_there)))
    head = with_columns_of_all_paths(head, files, query, options);
  const auto holds_text = [&](const std::string& name) {
    return source_of(head, name).outline().dtype == DType::string;
  };
  if (head.rows() == 0 || std::ranges::all_of(head.names(), holds_text))
    refuse_text_without_numbers(files, query, "plot");
  return head;
}

Plot query_plot(Files& all_files, const Query& asked, const PlotOptions& options, const StatsQuery& stats,
                const Names& conditions) {
  PlotPaths all{with_hints(asked), conditions};
  PlotPaths drawn = all.drawn(all_files);
  const Query& query = all.query;
  Files files = keeping_paths_open(all_files, drawn.query);
  PlotOptions with_roles = options;
  with_roles.roles = {union_of(query.runs, options.roles.runs),
                      query.index.empty() ? options.roles.index : query.index};
  if (!options.model.model.empty()) refuse_statistics_across_grid(query, options.by);
  with_roles.x = x_of_grid(files, query, with_roles);
  if (stats.derive.empty()) with_roles = of_values_per_run(with_roles, query);
  if (!stats.over.empty() || !stats.derive.empty() || stats.carry)
    return plot_of_statistics(files, all, drawn, with_roles, stats);
  if (!options.model.model.empty() && query.per_run.empty()) {
    draw_errors_of_model(files, drawn.query, with_roles);
    all.query.calc = drawn.query.calc;
  }
  return plot_of_rows(files, all, drawn, with_roles);
}

}  // namespace datafs

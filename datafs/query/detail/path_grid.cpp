// `PathRows`: `Query::grid`, and the steps that show the need of one.
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {

// They are counted in the last decimal place of the numbers that were given, so that the fourth of 0:1:0.1 is 0.3.
std::vector<double> values_of_grid(const Query::Grid& grid) {
  constexpr double most_values = 1e7, most_scale = 1e15, slack = 1e-8;
  if (!std::isfinite(grid.to - grid.from) || !std::isfinite(grid.step) || grid.step <= 0 || grid.to < grid.from)
    fail(std::errc::invalid_argument, "Query::grid must go from a number up to another, in steps above 0");
  const auto is_whole_at = [](double x, double scale) { return std::round(x * scale) / scale == x; };
  const auto are_whole_at = [&](double scale) {
    return is_whole_at(grid.from, scale) && is_whole_at(grid.step, scale);
  };
  double scale = 1;
  while (scale < most_scale && !are_whole_at(scale)) scale *= 10;
  if (!are_whole_at(scale)) scale = 1;
  const auto scaled = [&](double x) { return is_whole_at(x, scale) ? std::round(x * scale) : x * scale; };
  const double from = scaled(grid.from), step = scaled(grid.step);
  const double count = std::floor((scaled(grid.to) - from) / step + slack) + 1;
  if (!(count <= most_values))
    fail(Errc::too_large, "Query::grid has {:.0f} values, but may have at most {:.0f}", count, most_values);
  std::vector<double> values(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (from + static_cast<double>(i) * step) / scale;
  return values;
}

void refuse_statistics_across_grid(const Query& query, const Names& keys) {
  const std::string& x = query.grid.column;
  if (x.empty() || !query.per_run.empty() || is_among(keys, x)) return;
  fail(std::errc::invalid_argument,
       "the rows that Query::grid makes of a run are no new observations, so their count and errors would be false; "
       "group by '{}', or reduce each run with Query::per_run",
       x);
}

// The columns that interpolation needs, which are none without a grid.
Names PathRows::choose_for_grid() {
  const std::string& x = query_.grid.column;
  if (x.empty()) return {};
  if (per_run_ && is_among(plan_.by, x))
    fail(std::errc::invalid_argument, "Query::per_run reduces the values of Query::grid, so '{}' is no key", x);
  if (!positions_.contains(x)) {
    note_lacking(x);
    return {};
  }
  const auto own = std::ranges::find(index_, x);
  if (own != index_.end()) outside_grid_.assign(index_.begin(), own);
  return union_of(outside_grid_, {x});
}

Table PathRows::on_grid(const Table& table, const Names& series) const {
  const std::string& x = query_.grid.column;
  if (x.empty()) return table;
  if (!table.contains(x)) return table.slice(0, 0);
  Interpolation how{.x = x,
                    .keys = series,
                    .outer = outside_grid_,
                    .held = union_of(union_of(plan_.by, plan_.over), {frames_, PerRun::run_number}),
                    .advice =
                        "if the rows are of several runs, name what tells them apart with Query::runs; if the run was "
                        "restarted, say Query::restarts later; or choose others with Query::where or Query::columns"};
  std::erase_if(how.keys, [&](const std::string& key) { return key == x || !table.contains(key); });
  return doing("interpolate", path(),
               [&] { return onto_grid(table, how, [&](std::size_t /*row*/) { return std::span(setup_.grid); }); });
}

// The steps are the last key that rises within a run. The first rows of the first paths stand for all.
RunSteps PathRows::steps_of_runs(const Batch& batch) const {
  constexpr std::size_t most_paths = 64, most_rows = std::size_t{1} << 19;
  if (!plan_.doubts_steps || per_run_ || has_grid(query_)) return {};
  if (position_ >= most_paths || batch.rows_before >= most_rows) return {};
  const Table table = batch.table.slice(0, most_rows);
  Names keys = plan_.by;
  std::erase_if(keys, [&](const std::string& key) { return !table.contains(key); });
  const Names runs = union_of(batch.runs, plan_.over);
  const auto x = std::find_if(keys.rbegin(), keys.rend(), [&](const std::string& key) {
    const Outline outline = table.source(table.position(key)).outline();
    return is_real(outline.dtype) && outline.shape.size() == 1 && !is_among(runs, key);
  });
  if (x == keys.rend() || table.rows() == 0) return {};
  RunSteps found{.column = *x};
  std::erase(keys, found.column);
  Names series = union_of(keys, runs);
  std::erase_if(series, [&](const std::string& key) { return !table.contains(key); });
  const GroupedRows order = rows_by_group(table, series);
  const View<double> steps = table.column<double>(found.column);
  const Table groups = table.select(keys).loaded();
  for (const RowRange run : std::span(order.ranges).first(std::min(order.ranges.size(), most_paths))) {
    std::vector<double> own;
    for (std::size_t i = run.begin; i < std::min(run.end, run.begin + Alignment::most_steps); ++i)
      own.push_back(steps[order.row_at(i)]);
    const bool rises = std::ranges::adjacent_find(own, std::greater_equal()) == own.end();
    if (rises || is_among(counts_rows_, found.column))
      found.runs.emplace_back(keys_text(groups, keys, order.row_at(run.begin)), std::move(own));
  }
  return found;
}

}  // namespace datafs::detail

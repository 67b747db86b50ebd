#include "datafs/plot/detail/averaged_points.hpp"

#include "datafs/table/detail/batches.hpp"

namespace datafs::detail {
namespace {

// The columns that are added for averaging.
constexpr const char* series_key = "(series)";
constexpr const char* row_key = "(row)";

// Puts the rows of a part in order of some columns, the first of which counts most, and drops those that lack the last.
void sort_part(Part& part, const std::vector<View<double>>& keys) {
  std::vector<std::size_t> rows;
  rows.reserve(part.size);
  for (std::size_t i = 0; i < part.size; ++i) {
    if (!is_nan(keys.back()[part.row(i)])) rows.push_back(part.row(i));
  }
  const auto is_before = [&](std::size_t a, std::size_t b) { return comes_before(keys, a, b); };
  if (!std::ranges::is_sorted(rows, is_before)) std::ranges::stable_sort(rows, is_before);
  part.size = rows.size();
  part.rows = std::move(rows);
}

// Whether each series comes in order of the keys, and has them all.
bool is_each_series_in_order(const Table& groups, const Names& keys) {
  std::vector<Place> latest;
  for (std::size_t begin = 0; begin < groups.rows(); begin += batch_rows) {
    const Table slice = groups.slice(begin, begin + batch_rows);
    const View<std::int64_t> series = slice.column<std::int64_t>(series_key);
    latest.resize(std::max(latest.size(), static_cast<std::size_t>(std::ranges::max(series)) + 1),
                  Place(keys.size(), -HUGE_VAL));
    std::vector<View<double>> columns;
    for (const std::string& key : keys) columns.push_back(slice.column<double>(key));
    for (std::size_t row = 0; row < series.size(); ++row) {
      Place& before = latest[static_cast<std::size_t>(series[row])];
      bool has_risen = false;
      for (std::size_t k = 0; k < keys.size(); ++k) {
        const double key = columns[k][row];
        if (is_nan(key) || (!has_risen && key < before[k])) return false;
        has_risen = has_risen || key > before[k];
        before[k] = key;
      }
    }
  }
  return true;
}

}  // namespace

void AveragedPoints::add(const PlotBatch& rows, const std::vector<Part>& parts,
                         const std::vector<RouteFinder::Placed>& places) {
  starts_path_ = starts_path_ || rows.starts_path;
  if (parts.empty()) return;
  std::vector<std::size_t> series, rows_before;
  for (const RouteFinder::Placed& place : places) {
    series.push_back(place.series);
    rows_before.push_back(place.rows_before);
  }
  Table table = rows.table.with_column(series_key, column_of_parts(parts, series, 0));
  if (pass_.is_matched_by_row()) table = table.with_column(row_key, column_of_parts(parts, rows_before, 1));
  averager_.add({table, std::exchange(starts_path_, false), rows.runs});
}

// Bars and `drawn_table` need every group anyway.
bool AveragedPoints::needs_sorting() const {
  return !pass_.route.sorts && averager_.is_full() && pass_.options.resolution != 0 && !pass_.selection.has_categories;
}

void AveragedPoints::draw() {
  if (!pass_.rows.survey) lines_.find_coverages();
  averager_.finish([this](const Table& groups) { draw_groups(groups); });
}

// Where each run gives one row to a point, `err` is `sem`, which is far cheaper.
const char* AveragedPoints::reducer_of_band() const {
  const bool may_repeat =
      pass_.route.repeats || pass_.roles.has_parts || (!pass_.roles.x.empty() && !pass_.x_is_numbers());
  return band_name(pass_.shows_err() && !may_repeat && pass_.weight().empty() ? Band::sem : pass_.options.band);
}

Averager::Plan AveragedPoints::plan_of_averages() const {
  Averager::Plan plan{
      .keys = {series_key}, .weight = pass_.weight(), .sorts = pass_.route.sorts, .has_parts = pass_.roles.has_parts};
  if (pass_.route.counts_on) plan.keys = union_of(plan.keys, pass_.roles.outer);
  plan.keys.push_back(pass_.is_matched_by_row() ? row_key : pass_.roles.x);
  if (pass_.options.band != Band::none) plan.band = reducer_of_band();
  if (pass_.roles.along == Along::guess) plan.passed_on = {pass_.roles.x};
  for (const Plotted& column : pass_.selection.columns) {
    plan.values.push_back(column.values);
    plan.passed_on = union_of(std::move(plan.passed_on), {column.spread, column.count});
  }
  return plan;
}

// A guess must not decide which rows are averaged, so it has to agree with their numbers.
std::string AveragedPoints::x_of_groups(const Table& groups) const {
  if (pass_.roles.along != Along::guess) return pass_.is_matched_by_row() ? row_key : pass_.roles.x;
  if (groups.column(pass_.roles.x + "/min") != groups.column(pass_.roles.x + "/max")) {
    fail(std::errc::invalid_argument,
         "the runs differ in '{}' row by row, and nothing says that it is their index; PlotOptions::x names the "
         "column along which to average",
         pass_.roles.x);
  }
  return pass_.roles.x + "/min";
}

// Where no rows were averaged, a column keeps its own errors.
TracedNumbers AveragedPoints::numbers_of_groups(const Table& groups, const TracedColumn& column) const {
  const auto statistic = [&](const std::string& name, const char* reducer) {
    return numbers_if_named(groups, name.empty() ? "" : name + '/' + reducer);
  };
  if (column.most_rows <= 1)
    return {statistic(column.values, "mean"), statistic(column.spread, "max"), statistic(column.count, "max")};
  return {statistic(column.values, "mean"),
          statistic(pass_.options.band == Band::none ? "" : column.values, reducer_of_band()),
          statistic(column.values, "count")};
}

// Groups that are in order already are drawn a slice at a time, which copies no whole column.
void AveragedPoints::draw_groups(const Table& groups) {
  for (std::size_t c = 0; c < lines_.traces().columns.size(); ++c) {
    TracedColumn& column = lines_.traces().columns[c];
    column.most_rows = std::max(column.most_rows, reduce(groups.column(column.values + "/count"), "max").as<double>());
    column.is_too_short = averager_.has_warned(c);
  }
  const std::string x = x_of_groups(groups);
  const Names outer = pass_.route.counts_on ? pass_.roles.outer : Names();
  const bool is_sliced = !pass_.selection.has_categories && is_each_series_in_order(groups, union_of(outer, {x}));
  const std::size_t step = is_sliced ? batch_rows : groups.rows();
  for (std::size_t begin = 0; begin < groups.rows(); begin += step)
    draw_in_order(groups.slice(begin, begin + step), outer, x);
}

void AveragedPoints::draw_in_order(const Table& groups, const Names& outer, const std::string& x) {
  std::vector<View<double>> order;
  for (const std::string& name : outer) order.push_back(groups.column<double>(name));
  Numbering categories;
  order.push_back(pass_.selection.has_categories && !pass_.route.counts_on ? places_of(groups, x, categories)
                                                                           : groups.column<double>(x));
  std::vector<TracedNumbers> columns;
  for (const TracedColumn& column : lines_.traces().columns) columns.push_back(numbers_of_groups(groups, column));
  const View<std::int64_t> series = groups.column<std::int64_t>(series_key);
  for (Part& part : parts_of(groups, {series_key})) {
    const auto number = static_cast<std::size_t>(series[part.row(0)]);
    sort_part(part, order);
    lines_.draw(number, part, order, columns);
  }
  lines_.traces().x_axis.categories = categories.texts(0, is_source_name(x));
}

}  // namespace datafs::detail

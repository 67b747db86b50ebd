// Each series gives a curve. The curves of a run's parts are averaged, and then those of a group's runs.
#include "datafs/query/autocorrelation.hpp"

#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/query/detail/scan.hpp"
#include "datafs/stats/detail/series.hpp"
#include "datafs/table/detail/acf_noise.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/parts.hpp"
#include "datafs/table/detail/steps.hpp"

namespace datafs {

using namespace detail;

namespace {

// The columns of a table of curves, besides the keys and the values.
constexpr const char* curve_lag = "(lag)";
constexpr const char* curve_run = "(run)";
constexpr const char* curve_needs = "(lags needed)";
constexpr const char* curve_offers = "(lags offered)";

// A series offers more lags than it needs, since another run of its group may need more. One that gives all its
// lags sets no limit.
struct LagRange {
  std::size_t needed = 0, offered = 0;
};

LagRange default_lags(const std::vector<std::vector<double>>& columns) {
  constexpr std::size_t least_needed = 20, least_offered = 200, margin = 4;
  constexpr double correlation_times = 5;
  std::size_t needed = 0, longest = 0;
  for (const std::vector<double>& values : columns) {
    const double span = correlation_times * correlation_time(values);
    const std::size_t own = std::isfinite(span) ? static_cast<std::size_t>(std::ceil(span)) : 0;
    needed = std::max(needed, std::min(std::max(own, least_needed), values.size() / 2));
    longest = std::max(longest, values.size());
  }
  const std::size_t offered = std::max(margin * needed, least_offered);
  return {needed, offered < longest ? offered : Array::no_row};
}

Names columns_with_curves(const Table& table, const Query& query, const Names& keys) {
  Names names;
  for (const Field& field : table.schema({query.runs, query.index}).fields) {
    const bool is_named = is_among(query.columns, field.name);
    const bool is_suited = is_real(field.type) && field.cell.empty();
    if (is_among(keys, field.name) || is_step_mark(field.name)) continue;
    if (is_named && !is_suited)
      throw Error(Errc::wrong_type, "autocorrelate", field.name, "it is not one real number for each row");
    if (is_suited && (is_named || field.role == Role::measure)) names.push_back(field.name);
  }
  return names;
}

// The values of each column in one series, without its gaps.
std::vector<std::vector<double>> values_of_series(const std::vector<View<double>>& columns, const GroupedRows& order,
                                                  RowRange series) {
  std::vector<std::vector<double>> all;
  for (const View<double>& column : columns) {
    std::vector<double>& values = all.emplace_back();
    for (std::size_t i = series.begin; i < series.end; ++i) {
      if (const double x = column[order.row_at(i)]; !is_gap(x)) values.push_back(x);
    }
  }
  return all;
}

void warn_of_lacking_curve(const std::vector<double>& curve, const std::string& name, const std::string& path,
                           Warnings& warnings) {
  if (curve.empty() || !is_nan(curve.front())) return;
  warnings.add(is_gap(curve.front()) ? fmt::format("a run in which '{}' never changes is left out", name)
                                     : fmt::format("'{}' has a number that has failed or is infinite", name),
               path);
}

// A row for each series of the path and lag.
Table curves_of_path(Batch& batch, const Query& query, const AcfOptions& options) {
  Table table = batch.table;
  for (const std::string& key : options.by) {
    if (!table.contains(key)) table = table.with_column(key, Array::blank(DType::float32, table.rows()));
  }
  const RunKeys keys = run_keys(table, union_of(options.by, batch.runs), options.by);
  const Names series_keys = union_of(keys.runs, keys.parts);
  const Names names = columns_with_curves(table, query, series_keys);
  if (names.empty() || table.rows() == 0) return {};
  std::vector<View<double>> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back(table.column<double>(name));
  const GroupedRows order = rows_by_group(table, series_keys);
  const std::vector<std::uint32_t> run_of_row = find_groups(table, keys.runs).all();

  std::vector<std::size_t> first_rows;
  std::vector<std::uint64_t> lags, runs, needed, offered;
  std::vector<std::vector<double>> curves(names.size());
  for (const RowRange series : order.ranges) {
    const std::vector<std::vector<double>> values = values_of_series(columns, order, series);
    const LagRange range = options.lags ? LagRange{*options.lags, *options.lags} : default_lags(values);
    std::size_t length = 0;
    for (std::size_t c = 0; c < names.size(); ++c) {
      const std::vector<double> curve = autocorrelation(values[c], range.offered);
      warn_of_lacking_curve(curve, names[c], query.paths[batch.path], batch.warnings);
      curves[c].insert(curves[c].end(), curve.begin(), curve.end());
      length = std::max(length, curve.size());
    }
    for (std::size_t lag = 0; lag < length; ++lag) lags.push_back(lag);
    for (std::vector<double>& curve : curves) curve.resize(lags.size(), std::numeric_limits<double>::quiet_NaN());
    const std::size_t first_row = order.row_at(series.begin);
    first_rows.resize(lags.size(), first_row);
    runs.resize(lags.size(), batch.path << 32 | run_of_row[first_row]);
    needed.resize(lags.size(), range.needed);
    offered.resize(lags.size(), range.offered);
  }

  std::vector<Pinned> made = {Pinned::value(curve_lag, lags), Pinned::value(curve_run, runs),
                              Pinned::value(curve_needs, needed), Pinned::value(curve_offers, offered)};
  for (const std::string& key : options.by) made.push_back(Pinned::value(key, table.take(first_rows).column(key)));
  for (std::size_t c = 0; c < names.size(); ++c) made.push_back(Pinned::value(names[c], std::move(curves[c])));
  return Table::of_values(std::move(made));
}

// Each group goes as far as any of its series needs, but no further than they all offer.
Table cut_to_common_lags(const Table& curves, const Names& by) {
  const std::vector<std::uint32_t> group_of_row = find_groups(curves, by).all();
  const View<std::uint64_t> lags = curves.column<std::uint64_t>(curve_lag),
                            needed = curves.column<std::uint64_t>(curve_needs),
                            offered = curves.column<std::uint64_t>(curve_offers);
  std::vector<LagRange> ranges(std::ranges::max(group_of_row) + std::size_t{1}, {0, Array::no_row});
  for (std::size_t row = 0; row < curves.rows(); ++row) {
    LagRange& range = ranges[group_of_row[row]];
    range = {std::max<std::size_t>(range.needed, needed[row]), std::min<std::size_t>(range.offered, offered[row])};
  }
  return curves.without(curve_needs).without(curve_offers).filter([&](std::size_t row) {
    const LagRange& range = ranges[group_of_row[row]];
    return lags[row] <= std::min(range.needed, range.offered);
  });
}

Table averaged_curves(const Table& curves, const Names& by) {
  const Names keys = union_of(by, {curve_lag});
  const Table of_runs = group(curves, {.by = union_of(keys, {curve_run}), .reducers = {"mean"}}).without(curve_run);
  const Table of_groups = group(of_runs, {.by = keys, .reducers = {"mean", "sem", "count"}});
  std::vector<Pinned> values;
  for (const std::string& key : by) {
    Pinned& value = values.emplace_back(Pinned::value(key, of_groups.column(key)));
    if (!is_source_name(key)) declare(value, Role::parameter);
  }
  declare(values.emplace_back(Pinned::value(lag_column, of_groups.column<std::int64_t>(curve_lag))), Role::index);
  for (const std::string& name : curves.names()) {
    if (is_among(keys, name) || name == curve_run) continue;
    values.push_back(Pinned::value(name + "/mean", of_groups.column(name + "/mean/mean")));
    declare(values.emplace_back(Pinned::value(name + "/err", of_groups.column(name + "/mean/sem"))), Role::error,
            name + "/mean");
    values.push_back(Pinned::value(name + "/count", of_groups.column(name + "/mean/count")));
  }
  return Table::of_values(std::move(values));
}

}  // namespace

Table query_acf(Files& files, const Query& query, const AcfOptions& options) {
  const DefaultFloats floats;
  if (!query.per_run.empty() || query.flatten)
    fail(std::errc::invalid_argument,
         "an autocorrelation follows the rows of each run, so it goes with neither Query::per_run nor Query::flatten");
  Scan scan(files, query,
            {.columns = query.columns,
             .by = options.by,
             .needs_runs = true,
             .follows_rows = true,
             .doubts_runs = true,
             .aligned = true,
             .reduces = true,
             .whole_paths = true});
  std::vector<Table> of_paths;
  scan.run([&](Batch& batch) -> Consume {
    return [&of_paths, curves = curves_of_path(batch, query, options)] {
      if (curves.rows() != 0) of_paths.push_back(curves);
      return true;
    };
  });
  if (of_paths.empty())
    throw Error(Errc::wrong_shape, "autocorrelate", query.paths.front(), "no rows of real numbers are left");
  const Table result = averaged_curves(cut_to_common_lags(stack_keyed(of_paths, options.by), options.by), options.by);
  return query.sort.empty() ? result : result.sort(query.sort);
}

}  // namespace datafs

// Scatter plots and histograms, which draw every row.
#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "datafs/model/detail/roles.hpp"
#include "datafs/plot/detail/derived_curves.hpp"
#include "datafs/plot/detail/run_survey.hpp"
#include "datafs/plot/detail/selection.hpp"
#include "datafs/stats/detail/moments.hpp"
#include "datafs/stats/detail/warnings.hpp"
#include "datafs/table/detail/aggregator.hpp"
#include "datafs/table/detail/frames.hpp"
#include "datafs/table/rounding.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_bins = 10000;

double on_axis(double x, bool log) { return log ? std::log10(x) : x; }
double off_axis(double x, bool log) { return log ? std::pow(10.0, x) : x; }

Axis axis_for(const Plotted& column) {
  Axis axis = column.hints.axis;
  axis.label = with_unit(column.label(), column.hints.unit);
  return axis;
}

Curve curve_for(const Plotted& column, const PlotSeries& series, Curve curve) {
  curve.label = series.is_alone && !column.legend.empty() ? column.legend : series.label;
  curve.style = series.style;
  curve.color = series.is_alone ? column.hints.color : "";
  curve.column = column.name;
  return curve;
}

// The rows that one series has in a batch.
struct SeriesPart {
  /// Those that count: all, but of a path's scalar only one, the first time that the series has it.
  const Part& rows(bool are_scalars) const { return are_scalars ? once : all; }

  std::size_t series = 0;
  Part all, once;
};

bool is_scalar_in(const Table& batch, const std::string& name) { return batch.is_constant(batch.position(name)); }

// Calls `each` in the order of the rows. `counted` and `groups` are as in `PlotRows::Wanted`.
void scan_series(const PlotRows& rows, const Roles& roles, const Names& columns, const Names& counted,
                 const Names& groups, Numbering& found,
                 const std::function<void(const PlotBatch&, const std::vector<SeriesPart>&)>& each) {
  std::set<std::size_t> of_path;
  const PlotRows::Wanted wanted{.columns = union_of(roles.series, columns),
                                .reduces = !rows.weight.empty(),
                                .counted = counted,
                                .groups = groups};
  rows.scan(wanted, [&](const PlotBatch& batch) -> PlotRows::InOrder {
    return [&, batch, parts = parts_of(batch.table, roles.series)] {
      if (batch.starts_path) of_path.clear();
      std::vector<SeriesPart> all;
      for (const Part& part : parts) {
        SeriesPart& own = all.emplace_back(SeriesPart{found.number(part.keys), part});
        if (of_path.insert(own.series).second) own.once = {.size = 1, .rows = {part.row(0)}};
      }
      each(batch, all);
      return true;
    };
  });
}

// The rows are read once more, and only if some of these columns are known to have failed.
RunSurvey survey_of_failures(const PlotRows& rows, const Selection& selection, const Names& failed) {
  const RunSurvey::Plan plan{selection.roles.series, selection.roles.runs, failed, selection.counters};
  return failed.empty() ? RunSurvey(plan) : RunSurvey::of(rows, plan);
}

// By least squares, on the axes as they are drawn.
class LineFit {
 public:
  LineFit(bool log_x, bool log_y) : log_x_(log_x), log_y_(log_y) {}

  void add(const Part& part, const View<double>& all_x, const View<double>& all_y) {
    std::vector<double> x;
    std::vector<double> y;
    for (std::size_t i = 0; i < part.size; ++i) {
      const std::array pair = {all_x[part.row(i)], all_y[part.row(i)]};
      if (!is_gap(pair[0]) && !is_gap(pair[1]) && (is_failed(pair[0]) || is_failed(pair[1]))) has_failed_ = true;
      const double across = on_axis(pair[0], log_x_);
      const double up = on_axis(pair[1], log_y_);
      if (!is_finite(across) || !is_finite(up)) continue;
      x.push_back(across);
      y.push_back(up);
      ends_ = {std::min(ends_[0], across), std::max(ends_[1], across)};
    }
    if (x.empty()) return;
    const Moments of_x = moments_of(x);
    const Moments of_y = moments_of(y);
    const std::array means = {of_x.mean(), of_y.mean()};
    for (std::size_t i = 0; i < x.size(); ++i) products_ += (x[i] - means[0]) * (y[i] - means[1]);
    if (x_.count != 0)
      products_ += (means[0] - x_.mean()) * (means[1] - y_.mean()) * x_.count * of_x.count / (x_.count + of_x.count);
    x_ = merge(x_, of_x);
    y_ = merge(y_, of_y);
  }

  /// Nothing if x or y does not vary, or has failed.
  std::optional<Curve> line(const Curve& points) const {
    const double r = products_ / std::sqrt(x_.squares) / std::sqrt(y_.squares);
    if (has_failed_ || x_.count < 3 || !is_finite(r)) return std::nullopt;
    const double slope = products_ / x_.squares;
    const double intercept = y_.mean() - slope * x_.mean();
    Curve line{.style = points.style, .color = points.color, .role = CurveRole::fit, .column = points.column};
    const double scatter = std::sqrt(std::max(y_.squares - slope * products_, 0.0) / (x_.count - 2));
    const double slope_error = scatter / std::sqrt(x_.squares);
    const double intercept_error = std::hypot(scatter / std::sqrt(x_.count), slope_error * x_.mean());
    line.label = fmt::format("{} = ({}) {} {} ({}), r = {:.3f}", log_y_ ? "log y" : "y",
                             text_with_error(slope, slope_error), log_x_ ? "log x" : "x", intercept < 0 ? '-' : '+',
                             text_with_error(std::abs(intercept), intercept_error), r);
    for (const double end : ends_) {
      line.x.push_back(off_axis(end, log_x_));
      line.y.push_back(off_axis(y_.mean() + slope * (end - x_.mean()), log_y_));
    }
    return line;
  }

 private:
  bool log_x_, log_y_;
  bool has_failed_ = false;
  Moments x_, y_;
  double products_ = 0;  // of the deviations from the means
  std::array<double, 2> ends_ = {HUGE_VAL, -HUGE_VAL};
};

struct Cloud {
  Thinner points;
  LineFit fit;
};

void add_points(Thinner& points, const Part& part, const View<double>& x, const View<double>& y,
                const View<double>& spread) {
  for (std::size_t i = 0; i < part.size; ++i) {
    const std::size_t row = part.row(i);
    if (!is_nan(x[row])) points.add({x[row], y[row], spread.empty() ? NAN : spread[row]});
  }
}

Curve in_order_of_x(Curve curve) {
  std::vector<std::size_t> order(curve.x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return curve.x[i]; });
  keep_points(curve, order);
  return curve;
}

// What a first pass finds of a column, on its axis.
struct Spread {
  bool log = false;
  Extent extent;
  std::size_t count = 0, placeless = 0;
};

// Round edges, spaced by Freedman and Diaconis's rule; or exactly `bins` equal bins.
std::vector<double> bin_edges(const Spread& values, double between_quartiles, std::size_t bins) {
  const double low = values.extent.low;
  const double high = values.extent.high;
  if (values.count == 0) return {};
  if (!is_wide(low, high)) return {low - padding_for(low), high + padding_for(high)};
  std::vector<double> edges;
  if (bins != 0) {
    for (std::size_t i = 0; i <= bins; ++i)
      edges.push_back(std::lerp(low, high, static_cast<double>(i) / static_cast<double>(bins)));
    return edges;
  }
  const double wanted =
      is_finite(between_quartiles) ? between_quartiles / std::cbrt(static_cast<double>(values.count)) : 0;
  const Step step = round_step(std::clamp(wanted, high / 80 - low / 80, high / 16 - low / 16));
  if (step.size() <= 1 && values.extent.whole) {
    for (int i = 0; low + i <= high + 1; ++i) edges.push_back(low + i - 0.5);
    return edges;
  }
  for (double k = step.below(low); edges.size() < 2 || edges.back() < high; ++k) edges.push_back(step.times(k));
  return edges;
}

// The edges are nearly equal steps, so a division finds the bin or its neighbour. `weights` may be empty.
void count_in_bins(std::vector<double>& counts, const std::vector<double>& edges, bool log, const Part& part,
                   const View<double>& values, const View<double>& weights) {
  const auto last = static_cast<double>(edges.size() - 2);
  const double half_width = edges[1] / 2 - edges[0] / 2;
  counts.resize(edges.size() - 1);
  for (std::size_t i = 0; i < part.size; ++i) {
    const double x = on_axis(values[part.row(i)], log);
    const double weight = weights.empty() ? 1 : weights[part.row(i)];
    if (!is_finite(x) || is_gap(weight)) continue;
    auto bin = static_cast<std::size_t>(std::max(0.0, std::min(last, (x / 2 - edges[0] / 2) / half_width)));
    while (bin != 0 && x < edges[bin]) --bin;
    while (bin + 1 < counts.size() && x >= edges[bin + 1]) ++bin;
    counts[bin] += weight;
  }
}

std::size_t count_failed_in(const Part& part, const View<double>& values) {
  std::size_t failed = 0;
  for (std::size_t i = 0; i < part.size; ++i) failed += is_failed(values[part.row(i)]) ? 1 : 0;
  return failed;
}

// A panel, and for each series the counts between its edges and of the numbers that have failed.
struct Binned {
  const Plotted* column;
  Panel panel;
  bool log = false;
  std::vector<double> edges;  // on the axis
  std::vector<std::vector<double>> counts;
  std::vector<std::size_t> failed;
};

// Goes through the rows to find the edges, the mean and the median of each column.
std::vector<Binned> empty_bins(const PlotRows& rows, const Selection& selection, const PlotOptions& options) {
  if (selection.columns.empty()) return {};
  Names names;
  std::vector<Spread> spreads;
  for (const Plotted& column : selection.columns) {
    names.push_back(column.values);
    spreads.push_back({column.hints.axis.log || options.x_axis.log});
  }
  Aggregator aggregator({.reducers = {"mean", "median", "q1", "q3"}, .columns = names, .weight = rows.weight});
  Numbering unused;
  scan_series(rows, {}, union_of(names, {rows.weight}), names, {}, unused,
              [&](const PlotBatch& batch, const auto& parts) {
                aggregator.merge(aggregator.prepare(batch.table, {}, batch.starts_path));
                for (std::size_t c = 0; c < names.size() && !parts.empty(); ++c) {
                  const std::size_t size = parts.front().rows(is_scalar_in(batch.table, names[c])).size;
                  const View<double> values = batch.table.column<double>(names[c]);
                  for (const double value : std::span(values).first(size)) {
                    const double x = on_axis(value, spreads[c].log);
                    spreads[c].extent.add(x);
                    if (!is_nan(value)) ++(is_finite(x) ? spreads[c].count : spreads[c].placeless);
                  }
                }
              });
  Warnings warnings;
  const Table statistics = aggregator.finish(warnings);
  const std::string counted = rows.weight.empty() ? rows.noun() : "weight";
  std::vector<Binned> all;
  for (std::size_t c = 0; c < names.size(); ++c) {
    const Spread& spread = spreads[c];
    const auto statistic = [&](const char* name) { return statistics.column<double>(names[c] + '/' + name).front(); };
    Binned& binned = all.emplace_back(
        Binned{&selection.columns[c], {.x = axis_for(selection.columns[c]), .y = {.label = counted}}, spread.log});
    if (spread.placeless != 0) binned.panel.note = not_drawn(spread.placeless);
    if (spread.count == 0) continue;
    binned.edges =
        bin_edges(spread, on_axis(statistic("q3"), spread.log) - on_axis(statistic("q1"), spread.log), options.bins);
    for (const char* name : {"mean", "median"}) {
      const double at = statistic(name);
      binned.panel.references.push_back(
          {at, is_nan(at) ? fmt::format("{} NaN", name) : fmt::format("{} {:.4g}", name, at), true});
    }
  }
  return all;
}

// Of a column that holds counts, the sum of the rows, or the one that is asked for. `before` rows of the series came
// earlier.
void add_counts(std::vector<double>& sums, const Part& part, const View<double>& counts, std::size_t before,
                std::optional<std::size_t> asked) {
  sums.resize(counts.cell_size());
  for (std::size_t i = 0; i < part.size; ++i) {
    if (counts.is_missing(part.row(i)) || before + i != asked.value_or(before + i)) continue;
    for (std::size_t bin = 0; bin < sums.size(); ++bin) sums[bin] += counts[part.row(i) * sums.size() + bin];
  }
}

}  // namespace

std::vector<Panel> scatter_panels(const PlotRows& rows, const Selection& selection, const PlotOptions& options) {
  const std::vector<Plotted>& columns = selection.columns;
  const Axis x_axis = overruled(selection.x_axis, options.x_axis);
  const bool fits = options.fit && options.best == Best::none && !selection.has_categories;
  Names needed = {selection.roles.x};
  Names counted;
  for (const Plotted& column : columns) {
    needed = union_of(needed, {column.values, column.spread});
    const bool is_for_each_atom =
        is_per_frame(source_of(rows.head, column.values)) && !is_of_frames(rows.head, selection.roles.x);
    if (!is_for_each_atom) counted = union_of(counted, {column.values});
  }
  const Names places = union_of(selection.roles.series, {selection.roles.x});
  Numbering found;
  Numbering categories;
  Names failed;
  std::vector<Cloud> clouds;  // of each column, for each series in turn
  scan_series(rows, selection.roles, needed, counted, places, found, [&](const PlotBatch& some, const auto& parts) {
    const Table& batch = some.table;
    const std::size_t known = clouds.size();
    while (clouds.size() < found.size() * columns.size()) {
      const Plotted& column = columns[clouds.size() % columns.size()];
      const Axis y_axis = overruled(column.hints.axis, options.y_axis);
      clouds.push_back({{{.mark = Mark::points}, x_axis, y_axis, options.resolution, !column.spread.empty()},
                        {x_axis.log, y_axis.log}});
    }
    for (std::size_t i = 0; std::bit_ceil(known) != std::bit_ceil(clouds.size()) && i < known; ++i)
      clouds[i].points.trim(clouds.size());
    const View<double> x = selection.has_categories ? places_of(batch, selection.roles.x, categories)
                                                    : batch.column<double>(selection.roles.x);
    if (count_failed(x) != 0) failed = union_of(failed, {selection.roles.x});
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const View<double> y = batch.column<double>(columns[c].values);
      if (count_failed(y) != 0) failed = union_of(failed, {columns[c].values});
      const View<double> spread = numbers_if_named(batch, columns[c].spread);
      const bool are_scalars = is_scalar_in(batch, selection.roles.x) && is_scalar_in(batch, columns[c].values);
      for (const SeriesPart& part : parts) {
        Cloud& cloud = clouds[part.series * columns.size() + c];
        add_points(cloud.points, part.rows(are_scalars), x, y, spread);
        cloud.points.trim(clouds.size());
        if (fits) cloud.fit.add(part.rows(are_scalars), x, y);
      }
    }
  });
  const std::vector<PlotSeries> all_series = series_of(found, rows, selection, options);
  const RunSurvey survey = survey_of_failures(rows, selection, failed);
  std::vector<Panel> panels;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    Panel& panel = panels.emplace_back(Panel{.x = selection.x_axis, .y = axis_for(columns[c])});
    panel.note = joined_notes({survey.note_on_failures(columns[c].values), survey.note_on_failures(selection.roles.x)});
    panel.x.categories = categories.texts(0, is_source_name(selection.roles.x));
    for (const PlotSeries& series : all_series) {
      Cloud& cloud = clouds[series.number * columns.size() + c];
      Curve points = curve_for(columns[c], series, in_order_of_x(cloud.points.finish(clouds.size())));
      std::optional<Curve> line =
          options.best != Best::none ? best_so_far(points, options.best) : cloud.fit.line(points);
      panel.curves.push_back(std::move(points));
      if (line) panel.curves.push_back(std::move(*line));
    }
  }
  return panels;
}

std::vector<Panel> histogram_panels(const PlotRows& rows, const Selection& selection, const PlotOptions& options) {
  if (options.bins > most_bins) fail(Errc::too_large, "a histogram has at most {} bins", most_bins);
  std::vector<Binned> all = empty_bins(rows, selection, options);
  for (const Plotted& column : selection.counted) {
    Binned& binned = all.emplace_back(Binned{&column, {.x = axis_for(column), .y = {.label = "count"}}});
    for (const Meta& edge : source_of(rows.head, column.values).meta()["edges"].list())
      binned.edges.push_back(edge.as<double>());
  }
  Names needed = union_of({}, {rows.weight});
  for (const Binned& binned : all) needed = union_of(std::move(needed), {binned.column->values});
  Names failed;
  Numbering found;
  std::vector<std::size_t> rows_of_series;
  Names counted;
  for (const Plotted& column : selection.columns) counted = union_of(std::move(counted), {column.values});
  scan_series(rows, selection.roles, needed, counted, selection.roles.series, found,
              [&](const PlotBatch& batch, const auto& parts) {
                if (parts.empty()) return;
                rows_of_series.resize(found.size());
                const View<double> weights = numbers_if_named(batch.table, rows.weight);
                for (Binned& binned : all) {
                  const View<double> values = batch.table.column<double>(binned.column->values);
                  const bool holds_counts = &binned >= all.data() + selection.columns.size();
                  const bool is_scalar = is_scalar_in(batch.table, binned.column->values);
                  const bool has_failed = !holds_counts && count_failed(values) != 0;
                  if (has_failed) failed = union_of(failed, {binned.column->values});
                  binned.counts.resize(found.size());
                  binned.failed.resize(found.size());
                  for (const SeriesPart& part : parts) {
                    std::vector<double>& counts = binned.counts[part.series];
                    if (has_failed) binned.failed[part.series] += count_failed_in(part.rows(is_scalar), values);
                    if (binned.edges.empty()) continue;
                    if (!holds_counts) {
                      count_in_bins(counts, binned.edges, binned.log, part.rows(is_scalar), values,
                                    is_scalar ? View<double>() : weights);
                    } else if (values.cell_size() + 1 == binned.edges.size()) {
                      add_counts(counts, part.all, values, rows_of_series[part.series], options.row);
                    }
                  }
                }
                for (const SeriesPart& part : parts) rows_of_series[part.series] += part.all.size;
              });
  const auto lacks_row = [&](std::size_t count) { return options.row && count <= *options.row; };
  if (!selection.counted.empty() && std::ranges::any_of(rows_of_series, lacks_row))
    fail(std::errc::result_out_of_range, "'{}' has no row {}", selection.counted.front().name, options.row.value_or(0));
  const std::vector<PlotSeries> all_series = series_of(found, rows, selection, options);
  const RunSurvey survey = survey_of_failures(rows, selection, failed);
  std::vector<Panel> panels;
  for (Binned& binned : all) {
    binned.panel.note = joined_notes({binned.panel.note, survey.note_on_failures(binned.column->values)});
    for (Reference& reference : binned.panel.references) reference.label += found.size() > 1 ? " (of all)" : "";
    for (double& edge : binned.edges) edge = off_axis(edge, binned.log);
    for (const PlotSeries& series : all_series) {
      Curve bins{.mark = Mark::bins,
                 .x = binned.edges,
                 .y = binned.counts[series.number],
                 .failed = binned.failed[series.number]};
      if (bins.y.empty() && bins.failed == 0) continue;
      if (bins.y.empty()) bins.x = {NAN};
      binned.panel.curves.push_back(curve_for(*binned.column, series, std::move(bins)));
    }
    panels.push_back(std::move(binned.panel));
  }
  return panels;
}

}  // namespace datafs::detail

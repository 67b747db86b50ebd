// Scatter plots and histograms, which draw every row.
#include <algorithm>

#include "datafs/plot/detail/scale.hpp"
#include "datafs/plot/detail/selection.hpp"
#include "datafs/stats/reducer.hpp"
#include "datafs/table/compare.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_bins = 10000;

double on_axis(double x, bool log) { return log ? std::log10(x) : x; }
double off_axis(double x, bool log) { return log ? std::pow(10.0, x) : x; }

// By least squares, on the axes as they are drawn. Nothing if x or y does not vary.
std::optional<Curve> fitted_line(const Curve& points, bool log_x, bool log_y) {
  std::vector<double> x;
  std::vector<double> y;
  for (std::size_t i = 0; i < points.x.size(); ++i) {
    if (!is_finite(on_axis(points.x[i], log_x)) || !is_finite(on_axis(points.y[i], log_y))) continue;
    x.push_back(on_axis(points.x[i], log_x));
    y.push_back(on_axis(points.y[i], log_y));
  }
  const double r = correlate(Table({{"x", x}, {"y", y}})).column<double>("y")[0];
  if (x.size() < 3 || is_nan(r)) return std::nullopt;
  const Summary of_x = summarize(x);
  const Summary of_y = summarize(y);
  const double slope = r * of_y.sd / of_x.sd;
  const double intercept = of_y.mean - slope * of_x.mean;
  Curve line{.style = points.style, .color = points.color, .role = CurveRole::fit, .column = points.column};
  line.label = fmt::format("{} = {:.4g} {} {} {:.4g}, r = {:.3f}", log_y ? "log y" : "y", slope, log_x ? "log x" : "x",
                           intercept < 0 ? '-' : '+', std::abs(intercept), r);
  for (const double end : {x.front(), x.back()}) {
    line.x.push_back(off_axis(end, log_x));
    line.y.push_back(off_axis(of_y.mean + slope * (end - of_x.mean), log_y));
  }
  return line;
}

// Round edges, spaced by Freedman and Diaconis's rule; or exactly `bins` equal bins. `sorted` is finite.
std::vector<double> bin_edges(const std::vector<double>& sorted, std::size_t bins) {
  const double low = sorted.front();
  const double high = sorted.back();
  if (!is_wide(low, high)) return {low - padding_for(low), high + padding_for(high)};
  std::vector<double> edges;
  if (bins != 0) {
    for (std::size_t i = 0; i <= bins; ++i)
      edges.push_back(std::lerp(low, high, static_cast<double>(i) / static_cast<double>(bins)));
    return edges;
  }
  const double between_quartiles = sorted[sorted.size() * 3 / 4] - sorted[sorted.size() / 4];
  const double wanted = 2 * between_quartiles / std::cbrt(static_cast<double>(sorted.size()));
  const Step step = round_step(std::clamp(wanted / 2, high / 80 - low / 80, high / 16 - low / 16));
  if (step.size() <= 1 && std::ranges::all_of(sorted, [](double x) { return x == std::floor(x); })) {
    for (int i = 0; low + i <= high + 1; ++i) edges.push_back(low + i - 0.5);
    return edges;
  }
  for (double k = step.below(low); edges.size() < 2 || edges.back() < high; ++k) edges.push_back(step.times(k));
  return edges;
}

}  // namespace

bool has_edges(const Pinned& column) {
  const Outline outline = column.outline();
  return is_real(outline.dtype) && outline.shape.size() == 2 &&
         column.meta()["edges"].list().size() == outline.shape[1] + 1;
}

Panel counted_panel(const Table& table, std::size_t column, const std::vector<RowGroup>& groups,
                    const PlotOptions& options) {
  const Pinned& source = table.source(column);
  const Hints hints(source);
  Panel panel{.x = hints.axis, .y = {.label = "count"}};
  panel.x.label = with_unit(hints.label.empty() ? source.name : hints.label, hints.unit);
  for (const RowGroup& group : groups) {
    Curve& bins = panel.curves.emplace_back(
        Curve{.label = group.label, .mark = Mark::bins, .style = group.style, .column = source.name});
    for (const Meta& edge : source.meta()["edges"].list()) bins.x.push_back(edge.as<double>());
    if (options.row && *options.row >= group.rows.size())
      fail(std::errc::result_out_of_range, "'{}' has no row {}", source.name, *options.row);
    const Table rows = table.take(options.row ? std::vector{group.rows[*options.row]} : group.rows);
    bins.y = reduce(rows.column(column), "sum").as<std::vector<double>>();
  }
  return panel;
}

std::vector<Panel> scatter_panels(const Selection& selection, const PlotOptions& options) {
  std::vector<Panel> panels;
  for (const Plotted& column : selection.columns) {
    Panel& panel = panels.emplace_back(panel_for(selection, column));
    for (RowGroup group : selection.groups) {
      std::erase_if(group.rows, [&](std::size_t row) { return is_nan(selection.x[row]); });
      std::ranges::stable_sort(group.rows, {}, [&](std::size_t row) { return selection.x[row]; });
      Curve points{.label = column.legend.empty() ? group.label : column.legend,
                   .mark = Mark::points,
                   .style = group.style,
                   .color = selection.groups.size() == 1 ? column.hints.color : "",
                   .column = column.name};
      for (const std::size_t row : group.rows) {
        points.x.push_back(selection.x[row]);
        points.y.push_back(column.values[row]);
        if (!column.spread.empty()) points.spread.push_back(column.spread[row]);
      }
      std::optional<Curve> line;
      if (options.best != Best::none) {
        line = best_so_far(points, options.best);
      } else if (options.fit && panel.x.categories.empty()) {
        line = fitted_line(points, panel.x.log || options.x_axis.log, panel.y.log || options.y_axis.log);
      }
      panel.curves.push_back(std::move(points));
      if (line) panel.curves.push_back(std::move(*line));
    }
  }
  return panels;
}

std::vector<Panel> histogram_panels(const Selection& selection, const PlotOptions& options) {
  if (options.bins > most_bins) fail(Errc::too_large, "a histogram has at most {} bins", most_bins);
  std::vector<Panel> panels;
  for (const Plotted& column : selection.columns) {
    Panel& panel = panels.emplace_back(Panel{.x = panel_for(selection, column).y, .y = {.label = "rows"}});
    const bool log = panel.x.log || options.x_axis.log;
    std::vector<double> sorted;
    std::size_t left_out = 0;
    for (const double x : column.values) {
      if (is_finite(on_axis(x, log))) {
        sorted.push_back(on_axis(x, log));
      } else if (!is_nan(x)) {
        ++left_out;
      }
    }
    if (left_out != 0) panel.note = not_drawn(left_out);
    if (sorted.empty()) continue;
    std::ranges::sort(sorted);
    const std::vector<double> edges = bin_edges(sorted, options.bins);
    for (const RowGroup& group : selection.groups) {
      Curve& bins = panel.curves.emplace_back(
          Curve{.label = group.label, .mark = Mark::bins, .style = group.style, .column = column.name});
      if (!column.legend.empty()) bins.label = column.legend;
      if (selection.groups.size() == 1) bins.color = column.hints.color;
      for (const double edge : edges) bins.x.push_back(off_axis(edge, log));
      bins.y.resize(edges.size() - 1);
      for (const std::size_t row : group.rows) {
        const double x = on_axis(column.values[row], log);
        if (is_finite(x))
          ++bins.y[static_cast<std::size_t>(std::upper_bound(edges.begin() + 1, edges.end() - 1, x) - edges.begin() -
                                            1)];
      }
    }
    for (const char* name : {"mean", "median"}) {
      const auto at = reduce(column.values, name).as<double>();
      panel.references.push_back({at, fmt::format("{} {:.4g}", name, at), true});
    }
  }
  return panels;
}

}  // namespace datafs::detail

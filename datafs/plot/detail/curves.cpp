// Lines and bars: averaging rows, and deciding which columns share a panel.
#include <algorithm>

#include "datafs/plot/detail/scale.hpp"
#include "datafs/plot/detail/selection.hpp"
#include "datafs/stats/detail/moments.hpp"

namespace datafs::detail {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t most_in_a_panel = 6;

// In order of x. Raises `most_averaged` to the most rows that share an x.
Curve curve_of(const Selection& selection, const Plotted& column, std::vector<std::size_t> rows,
               const PlotOptions& options, std::size_t& most_averaged) {
  const auto x_of = [&](std::size_t row) { return selection.x[row]; };
  std::erase_if(rows, [&](std::size_t row) { return is_nan(x_of(row)); });
  if (!std::ranges::is_sorted(rows, {}, x_of)) std::ranges::stable_sort(rows, {}, x_of);
  const bool averaged = std::ranges::adjacent_find(rows, {}, x_of) != rows.end();
  const bool banded = options.band != Band::none && (averaged || !column.spread.empty());
  Curve curve{.color = column.hints.color, .right = column.hints.right};
  std::vector<double> same;
  for (std::size_t i = 0; i < rows.size();) {
    const std::size_t row = rows[i];
    for (same.clear(); i < rows.size() && x_of(rows[i]) == x_of(row); ++i) same.push_back(column.values[rows[i]]);
    double y = same.front();
    double spread = averaged || !banded ? nan : column.spread[row];
    if (same.size() > 1) {
      const Moments m = moments_of(
          Array::from_bytes(DType::float64, {same.size()}, Bytes::borrow(same.data(), same.size() * sizeof y)));
      y = m.mean();
      spread = std::sqrt(m.variance(1) / (options.band == Band::sd ? 1 : m.count));
      most_averaged = std::max(most_averaged, same.size());
    }
    curve.x.push_back(x_of(row));
    curve.y.push_back(y);
    if (banded) curve.spread.push_back(spread);
  }
  return curve;
}

// Whether each would still fill a fair part of an axis that they shared.
bool are_alike(const Plotted& a, const Plotted& b, bool from_zero) {
  const auto ends = [](const Axis& axis) {
    return std::tie(axis.min, axis.max, axis.floating_min, axis.floating_max, axis.log);
  };
  if (a.hints.unit != b.hints.unit || ends(a.hints.axis) != ends(b.hints.axis)) return false;
  std::array<Extent, 2> each;
  for (const double y : a.values) each[0].add(y);
  for (const double y : b.values) each[1].add(y);
  if (each[0].empty() || each[1].empty()) return false;
  Extent both;
  for (Extent& one : each) {
    if (from_zero) one.add(0);
    both.add(one.low);
    both.add(one.high);
  }
  return both.high - both.low <= 3 * std::min(each[0].high - each[0].low, each[1].high - each[1].low);
}

using Sharing = std::vector<const Plotted*>;

// Where colour tells groups apart, each column needs a panel of its own. The right axis goes with the first panel.
std::vector<Sharing> share_panels(const Selection& selection) {
  std::vector<Sharing> panels;
  for (const Plotted& column : selection.columns) {
    if (column.hints.right) continue;
    const auto fits = std::ranges::find_if(panels, [&](const Sharing& others) {
      if (selection.kind == PlotKind::stacked) return true;
      return selection.groups.size() == 1 && others.size() < most_in_a_panel &&
             std::ranges::all_of(others, [&](const Plotted* other) {
               return are_alike(*other, column, selection.kind == PlotKind::bar);
             });
    });
    (fits != panels.end() ? *fits : panels.emplace_back()).push_back(&column);
  }
  for (const Plotted& column : selection.columns) {
    if (column.hints.right) (panels.empty() ? panels.emplace_back() : panels.front()).push_back(&column);
  }
  return panels;
}

// Of the columns on one side.
Axis axis_of(const Sharing& columns, bool right) {
  Sharing side = columns;
  std::erase_if(side, [&](const Plotted* column) { return column->hints.right != right; });
  if (side.empty()) return {};
  Axis axis = side.front()->hints.axis;
  const std::string& unit = side.front()->hints.unit;
  const bool one_unit = std::ranges::all_of(side, [&](const Plotted* column) { return column->hints.unit == unit; });
  axis.label = side.size() == 1 ? with_unit(side.front()->label(), unit) : one_unit ? unit : "";
  return axis;
}

// Stacked bars need a place for every category.
void fill_places(Curve& curve, std::size_t places) {
  std::vector<double> y(places, nan);
  for (std::size_t i = 0; i < curve.x.size(); ++i) y[static_cast<std::size_t>(curve.x[i])] = curve.y[i];
  curve.x.resize(places);
  for (std::size_t i = 0; i < places; ++i) curve.x[i] = static_cast<double>(i);
  curve.y = std::move(y);
  curve.spread.clear();
}

Panel make_panel(const Selection& selection, const Sharing& columns, const PlotOptions& options) {
  Panel panel{.x = selection.x_axis, .y = axis_of(columns, false), .right = axis_of(columns, true)};
  const bool stacked = selection.kind == PlotKind::stacked;
  const bool grouped = selection.groups.size() > 1;
  std::size_t most_averaged = 0;
  bool banded = false;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const Plotted& column = *columns[c];
    for (const RowGroup& group : selection.groups) {
      Curve curve = curve_of(selection, column, group.rows, options, most_averaged);
      if (!curve.right && selection.kind != PlotKind::line) curve.mark = stacked ? Mark::stacked_bars : Mark::bars;
      if (curve.mark == Mark::stacked_bars)
        fill_places(curve,
                    selection.x_axis.categories.empty() ? selection.x.size() : selection.x_axis.categories.size());
      curve.style = !grouped ? c : stacked ? panel.curves.size() : group.style;
      curve.dashed = grouped && curve.right;
      if (grouped) curve.color.clear();
      const std::string own = columns.size() == 1 ? "" : column.label() + (curve.right ? " (right)" : "");
      curve.label = !grouped ? own : own.empty() ? group.label : own + ", " + group.label;
      if (options.best != Best::none && curve.mark == Mark::line) {
        panel.curves.push_back(best_so_far(curve, options.best));
        curve.mark = Mark::points;
      }
      banded = banded || std::ranges::any_of(curve.spread, [](double spread) { return spread >= 0; });
      panel.curves.push_back(std::move(curve));
    }
  }
  if (banded || most_averaged != 0)
    panel.note = !banded ? "mean" : options.band == Band::sd ? "mean ± sd" : "mean ± sem";
  if (most_averaged != 0) panel.note += fmt::format(" of up to {} rows", most_averaged);
  return panel;
}

}  // namespace

Curve best_so_far(const Curve& curve, Best best) {
  Curve kept{.label = curve.label.empty() ? "best so far" : curve.label + ", best so far",
             .style = curve.style,
             .color = curve.color,
             .right = curve.right};
  for (std::size_t i = 0; i < curve.x.size(); ++i) {
    const double y = curve.y[i];
    if (!is_finite(y) || (!kept.y.empty() && (best == Best::max ? y <= kept.y.back() : y >= kept.y.back()))) continue;
    if (kept.x.empty() || kept.x.back() != curve.x[i]) {
      kept.x.push_back(curve.x[i]);
      kept.y.push_back(y);
    }
    kept.y.back() = y;
  }
  return kept;
}

std::vector<Panel> curve_panels(const Selection& selection, const PlotOptions& options) {
  std::vector<Panel> panels;
  for (const Sharing& columns : share_panels(selection)) panels.push_back(make_panel(selection, columns, options));
  return panels;
}

}  // namespace datafs::detail

// Lines and bars: averaging rows, and deciding which columns share a panel.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "datafs/plot/detail/derived_curves.hpp"
#include "datafs/plot/detail/scale.hpp"
#include "datafs/plot/detail/selection.hpp"
#include "datafs/stats/detail/series_reducers.hpp"
#include "datafs/table/detail/trailing_gap.hpp"

namespace datafs::detail {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t most_in_a_panel = 6;

// What a panel's note must say.
struct Averaging {
  std::size_t most_rows = 0;
  bool is_too_short = false;
  /// The columns of which a line or a run stops having numbers before its rows end, and the least x at which one does.
  std::vector<std::string> ending_in_nan;
  double first_nan = HUGE_VAL;
  bool jumps = false;
};

struct Average {
  double mean = nan;
  double spread = nan;
  double count = 0;
};

// The mean of rows that share an x, and its band.
Average average(const Selection& selection, const Plotted& column, std::span<std::size_t> rows, Band band,
                Averaging& averaging) {
  std::vector<std::size_t> run_starts;
  if (band == Band::mcse) {
    const auto run_of = [&](std::size_t row) { return selection.run_of_row[row]; };
    std::ranges::stable_sort(rows, {}, run_of);
    for (std::size_t i = 1; i < rows.size(); ++i) {
      if (run_of(rows[i]) != run_of(rows[i - 1])) run_starts.push_back(i);
    }
  }
  Sample sample(column.values.take(rows), std::move(run_starts));
  const Moments& m = sample.moments();
  const auto count = static_cast<double>(sample.count());
  if (sample.count() < 2) return {m.mean(), nan, count};
  averaging.most_rows = std::max(averaging.most_rows, sample.count());
  if (band != Band::mcse) return {m.mean(), std::sqrt(m.variance(1) / (band == Band::sd ? 1 : m.count)), count};
  averaging.is_too_short = averaging.is_too_short || !too_short_for_tau.find(sample).empty();
  return {m.mean(), std::sqrt(m.variance(1) * sample.tau() / m.count), count};
}

// A column that has a value only now and then, such as a validation loss, is a line without gaps.
void join_if_sparse(Curve& curve) {
  const auto is_there = [&](std::size_t i) { return i < curve.y.size() && !is_nan(curve.y[i]); };
  std::vector<std::size_t> present;
  std::size_t alone = 0;
  for (std::size_t i = 0; i < curve.y.size(); ++i) {
    if (!is_there(i)) continue;
    present.push_back(i);
    if (!is_there(i + 1) && (i == 0 || !is_there(i - 1))) ++alone;
  }
  if (2 * alone <= present.size()) return;
  for (std::vector<double>* values : {&curve.x, &curve.y, &curve.spread, &curve.count}) {
    if (values->empty()) continue;
    for (std::size_t i = 0; i < present.size(); ++i) (*values)[i] = (*values)[present[i]];
    values->resize(present.size());
  }
}

// A run that has diverged would otherwise just seem short, or drop out of a mean unseen. `rows` are in order of x.
void look_for_nan_at_end(const Selection& selection, const Plotted& column, const std::vector<std::size_t>& rows,
                         Averaging& averaging) {
  std::map<std::uint32_t, std::pair<TrailingGap, double>> ends;  // by run, with the x at which the gap begins
  for (const std::size_t row : rows) {
    auto& [gap, from] = ends[selection.run_of_row[row]];
    gap.add(is_nan(column.values[row]));
    if (gap.length() == 1) from = selection.x[row];
  }
  for (const auto& [run, end] : ends) {
    if (!end.first.is_an_ending()) continue;
    averaging.first_nan = std::min(averaging.first_nan, end.second);
    if (std::ranges::count(averaging.ending_in_nan, column.name) == 0) averaging.ending_in_nan.push_back(column.name);
  }
}

// Whether the line would go back and forth between runs that have no x in common. `rows` are in order of x.
bool jumps_between_runs(const Selection& selection, const std::vector<std::size_t>& rows, std::size_t points) {
  std::size_t jumps = 0;
  std::set<std::uint32_t> runs;
  for (std::size_t i = 1; i < rows.size() && 3 * points > 2 * rows.size(); ++i) {
    const std::uint32_t run = selection.run_of_row[rows[i]];
    if (run == selection.run_of_row[rows[i - 1]] || selection.x[rows[i]] == selection.x[rows[i - 1]]) continue;
    ++jumps;
    runs.insert(run);
  }
  return jumps > 2 * runs.size();
}

// In order of x.
Curve curve_of(const Selection& selection, const Plotted& column, std::vector<std::size_t> rows,
               const PlotOptions& options, Averaging& averaging) {
  const auto x_of = [&](std::size_t row) { return selection.x[row]; };
  std::erase_if(rows, [&](std::size_t row) { return is_nan(x_of(row)); });
  if (!std::ranges::is_sorted(rows, {}, x_of)) std::ranges::stable_sort(rows, {}, x_of);
  const bool averaged = std::ranges::adjacent_find(rows, {}, x_of) != rows.end();
  const bool banded = options.band != Band::none && (averaged || !column.spread.empty());
  Curve curve{.color = column.hints.color, .right = column.hints.right, .column = column.name};
  const bool has_nan = std::ranges::any_of(rows, [&](std::size_t row) { return is_nan(column.values[row]); });
  if (selection.kind == PlotKind::line && has_nan) look_for_nan_at_end(selection, column, rows, averaging);
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const std::size_t row = rows[begin];
    while (end < rows.size() && x_of(rows[end]) == x_of(row)) ++end;
    Average point{column.values[row], averaged || !banded ? nan : column.spread[row],
                  averaged || column.count.empty() ? 1 : column.count[row]};
    if (end - begin > 1)
      point = average(selection, column, std::span(rows).subspan(begin, end - begin), options.band, averaging);
    curve.x.push_back(x_of(row));
    curve.y.push_back(point.mean);
    curve.count.push_back(column.has_own_error && !averaged ? nan : point.count);
    if (banded) curve.spread.push_back(point.spread);
  }
  if (selection.kind != PlotKind::line) return curve;
  averaging.jumps = averaging.jumps || jumps_between_runs(selection, rows, curve.x.size());
  join_if_sparse(curve);
  return curve;
}

// Whether each would still fill a fair part of an axis that they shared.
bool are_alike(const Plotted& a, const Plotted& b, bool from_zero) {
  const auto ends = [](const Axis& axis) {
    return std::tie(axis.min, axis.max, axis.floating_min, axis.floating_max, axis.log);
  };
  if (a.band != b.band) return false;
  if (a.has_own_error || b.has_own_error) return false;  // each is a quantity of its own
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
std::vector<Sharing> share_panels(const Selection& selection, bool separate) {
  constexpr std::ptrdiff_t most_tried = 256;  // of the last panels
  std::vector<Sharing> panels;
  for (const Plotted& column : selection.columns) {
    if (column.hints.right) continue;
    const auto fits =
        std::find_if(panels.end() - std::min(most_tried, std::ssize(panels)), panels.end(), [&](const Sharing& others) {
          if (selection.kind == PlotKind::stacked) return true;
          // Estimates of different quantities may well be of one size.
          if (separate || (selection.kind == PlotKind::errorbar && column.hints.unit.empty())) return false;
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
  std::vector<std::string> labels;
  for (const Plotted* column : side)
    labels.push_back(one_unit ? column->label() : with_unit(column->label(), column->hints.unit));
  axis.label = fmt::format("{}", fmt::join(labels, ", "));
  if (one_unit && !unit.empty()) axis.label = side.size() == 1 ? with_unit(axis.label, unit) : unit;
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
  curve.count.clear();
}

// So that no error bar lies on the frame.
void leave_room_at_ends(Panel& panel) {
  constexpr double margin = 0.02;
  Extent all;
  for (const Curve& curve : panel.curves) {
    for (const double x : curve.x) all.add(x);
  }
  // On a log axis, which may yet be asked for, there must be no 0.
  const double room = margin * (all.high - all.low);
  if (all.empty() || panel.x.floating_min || panel.x.floating_max) return;
  panel.x.floating_min = all.low > 0 ? std::max(all.low - room, all.low / 2) : all.low - room;
  panel.x.floating_max = all.high + room;
}

std::string note_of(const Sharing& columns, Band band, bool banded, const Averaging& averaging) {
  if (averaging.most_rows == 0) band = columns.front()->band;
  std::string note = banded ? fmt::format("mean ± {}", band_name(band)) : "mean";
  if (averaging.most_rows != 0) {
    return fmt::format("{} of up to {} rows{}", note, averaging.most_rows,
                       averaging.is_too_short ? ", too few for their tau" : "");
  }
  if (!banded) return band == Band::mcse ? "no mcse to show" : "";
  const auto with_errors = std::ranges::count_if(columns, &Plotted::has_own_error);
  return with_errors == 0 ? note : with_errors == std::ssize(columns) ? "± error" : note + " or error";
}

Panel make_panel(const Selection& selection, const Sharing& columns, const PlotOptions& options) {
  Panel panel{.x = selection.x_axis, .y = axis_of(columns, false), .right = axis_of(columns, true)};
  const bool stacked = selection.kind == PlotKind::stacked;
  const bool grouped = selection.groups.size() > 1;
  Averaging averaging;
  bool banded = false;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const Plotted& column = *columns[c];
    for (const RowGroup& group : selection.groups) {
      Curve curve = curve_of(selection, column, group.rows, options, averaging);
      if (selection.kind == PlotKind::errorbar) {
        curve.mark = Mark::points;
      } else if (!curve.right && selection.kind != PlotKind::line) {
        curve.mark = stacked ? Mark::stacked_bars : Mark::bars;
      }
      if (curve.mark == Mark::stacked_bars)
        fill_places(curve,
                    selection.x_axis.categories.empty() ? selection.x.size() : selection.x_axis.categories.size());
      curve.style = !grouped ? c : stacked ? panel.curves.size() : group.style;
      curve.dashed = grouped && curve.right;
      if (grouped) curve.color.clear();
      const std::string own = columns.size() == 1 ? "" : column.label() + (curve.right ? " (right)" : "");
      curve.label = !grouped ? own : own.empty() ? group.label : own + ", " + group.label;
      if (!column.legend.empty()) curve.label = column.legend;
      if (options.smooth != 0 && options.smooth != 1 && curve.mark == Mark::line) {
        Curve& raw = panel.curves.emplace_back(curve);
        raw.role = CurveRole::unsmoothed;
        raw.spread.clear();
        curve = smoothed(std::move(curve), options.smooth);
      }
      if (options.best != Best::none && curve.mark == Mark::line) {
        panel.curves.push_back(best_so_far(curve, options.best));
        curve.mark = Mark::points;
      }
      banded = banded || std::ranges::any_of(curve.spread, [](double spread) { return spread >= 0; });
      panel.curves.push_back(std::move(curve));
    }
  }
  panel.note = note_of(columns, options.band, banded, averaging);
  const auto add_to_note = [&](const std::string& more) { panel.note += panel.note.empty() ? more : "; " + more; };
  if (selection.kind == PlotKind::errorbar && panel.note.empty() && options.band != Band::none)
    add_to_note("no errors to show");
  if (std::ranges::count(panel.curves, CurveRole::unsmoothed, &Curve::role) != 0)
    add_to_note(fmt::format("smoothed {} {}", options.smooth < 1 ? "with weight" : "over", options.smooth));
  if (!averaging.ending_in_nan.empty()) {
    add_to_note(
        fmt::format("{} ends in NaN{}{}", fmt::join(averaging.ending_in_nan, ", "),
                    grouped || averaging.most_rows != 0 ? " in a run" : "",
                    selection.x_axis.categories.empty() ? fmt::format(", from {:.6g}", averaging.first_nan) : ""));
  }
  if (averaging.jumps) add_to_note("runs share few x, so the line jumps between them");
  if (selection.kind == PlotKind::errorbar && panel.x.categories.empty()) leave_room_at_ends(panel);
  return panel;
}

}  // namespace

Curve best_so_far(const Curve& curve, Best best) {
  Curve kept{.label = curve.label.empty() ? "best so far" : curve.label + ", best so far",
             .style = curve.style,
             .color = curve.color,
             .right = curve.right,
             .role = CurveRole::fit,
             .column = curve.column};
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
  for (const Sharing& columns : share_panels(selection, options.separate))
    panels.push_back(make_panel(selection, columns, options));
  return panels;
}

}  // namespace datafs::detail

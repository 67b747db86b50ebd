// Lines, paths and bars: deciding which columns share a panel, and what it says.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/plot/detail/paths.hpp"
#include "datafs/plot/detail/quantities.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_in_a_panel = 6;

// Whether an axis that they shared would make a flat line of one that varies.
bool flatten_each_other(Extent a, Extent b, bool from_zero) {
  constexpr double least_share = 0.1;
  for (Extent* one : {&a, &b}) one->add(from_zero ? 0 : NAN);
  const double both = std::max(a.high, b.high) - std::min(a.low, b.low);
  const auto is_flat = [&](const Extent& one) { return one.high > one.low && one.high - one.low < least_share * both; };
  return is_flat(a) || is_flat(b);
}

// Numbers of one size are no sign that two columns are alike. Only their names and units are.
bool are_alike(const TracedColumn& a, const TracedColumn& b, bool from_zero) {
  const auto ends = [](const Axis& axis) {
    return std::tie(axis.min, axis.max, axis.floating_min, axis.floating_max, axis.log);
  };
  if (a.band != b.band || a.hints.unit != b.hints.unit || ends(a.hints.axis) != ends(b.hints.axis)) return false;
  if (quantity_of(a) == quantity_of(b)) return true;
  return !a.hints.unit.empty() && !flatten_each_other(a.extent, b.extent, from_zero);
}

using Sharing = std::vector<TracedColumn*>;

// Where colour tells series apart, each column has a panel of its own, unless an option or a hint says otherwise.
bool can_join(const TracedColumn& column, const Sharing& others, const Traces& traces, const PlotOptions& options) {
  if (traces.kind == PlotKind::stacked || options.together) return true;
  if (options.separate || column.hints.panel != others.front()->hints.panel) return false;
  if (!column.hints.panel.empty()) return true;
  const auto is_alike = [&](const TracedColumn* other) {
    return are_alike(*other, column, traces.kind == PlotKind::bar);
  };
  return !traces.has_groups() && others.size() < most_in_a_panel && std::ranges::all_of(others, is_alike);
}

// The right axis goes with the first panel.
std::vector<Sharing> share_panels(Traces& traces, const PlotOptions& options) {
  constexpr std::ptrdiff_t most_tried = 256;  // of the last panels
  std::vector<Sharing> panels;
  for (TracedColumn& column : traces.columns) {
    if (column.hints.right) continue;
    const auto fits = std::find_if(panels.end() - std::min(most_tried, std::ssize(panels)), panels.end(),
                                   [&](const Sharing& others) { return can_join(column, others, traces, options); });
    (fits != panels.end() ? *fits : panels.emplace_back()).push_back(&column);
  }
  for (TracedColumn& column : traces.columns) {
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
  if (!curve.x.empty()) places = std::max(places, static_cast<std::size_t>(curve.x.back()) + 1);
  std::vector<double> y(places, NAN);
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

std::string note_on_errors(const Panel& panel, const Sharing& columns, const Traces& traces, Band asked) {
  const bool banded = std::ranges::any_of(panel.curves, [](const Curve& curve) {
    return std::ranges::any_of(curve.spread, [](double spread) { return spread >= 0; });
  });
  const double most_rows = std::ranges::max(columns, {}, &TracedColumn::most_rows)->most_rows;
  if (most_rows > 1) {
    return fmt::format("mean{} of up to {} {}{}", banded ? fmt::format(" ± {}", band_name(asked)) : "", most_rows,
                       traces.noun,
                       std::ranges::any_of(columns, &TracedColumn::is_too_short) ? ", too few for their tau" : "");
  }
  if (!banded && asked != Band::automatic && asked != Band::none) return fmt::format("no {} to show", band_name(asked));
  if (!banded) return traces.kind == PlotKind::errorbar && asked != Band::none ? "no errors to show" : "";
  if (std::ranges::all_of(columns, &Plotted::has_own_error)) return "± error";
  Names bands;
  for (const Plotted* column : columns) {
    if (!column->spread.empty())
      bands = union_of(bands, {column->has_own_error ? "error" : std::string(band_name(column->band))});
  }
  if (bands.empty()) bands = {band_name(asked)};
  return fmt::format("mean ± {}", fmt::join(bands, " or "));
}

std::string label_of(const Plotted& column, const PlotSeries& series, bool shares_panel, bool has_several_series) {
  const std::string own = shares_panel ? column.label() + (column.hints.right ? " (right)" : "") : "";
  if (!has_several_series) return column.legend.empty() ? own : column.legend;
  return shares_panel ? own + ", " + series.label : series.label;
}

// Such as "dashed: down to 1 of 4 runs (lr 0.1)", with the series that lose the most runs first.
std::string note_on_coverage(const Sharing& columns, const Traces& traces) {
  constexpr std::size_t most_named = 3;
  std::vector<std::pair<double, std::string>> all;
  for (const TracedColumn* column : columns) {
    for (const PlotSeries& series : traces.series) {
      const auto found = column->coverages.find(series.number);
      if (found == column->coverages.end()) continue;
      const Coverage& coverage = found->second;
      const std::string label = label_of(*column, series, columns.size() > 1, traces.has_groups());
      all.emplace_back(
          static_cast<double>(coverage.fewest) / static_cast<double>(coverage.runs),
          fmt::format("{} of {} runs{}", coverage.fewest, coverage.runs, label.empty() ? "" : " (" + label + ')'));
    }
  }
  if (all.empty()) return "";
  std::ranges::stable_sort(all, {}, [](const auto& one) { return one.first; });
  Names counts;
  for (const auto& one : std::span(all).first(std::min(all.size(), most_named))) counts.push_back(one.second);
  if (all.size() > most_named) counts.push_back(fmt::format("and {} more series", all.size() - most_named));
  return fmt::format("{}: down to {}", traces.kind == PlotKind::line ? "dashed" : "faint", fmt::join(counts, ", "));
}

std::string note_of(const Panel& panel, const Sharing& columns, const Traces& traces, const PlotOptions& options) {
  Names notes = {note_on_errors(panel, columns, traces, options.band)};
  if (!traces.how.empty()) notes.front() += (notes.front().empty() ? "" : " ") + traces.how;
  if (std::ranges::count(panel.curves, CurveRole::unsmoothed, &Curve::role) != 0)
    notes.push_back(fmt::format("smoothed {} {}", options.smooth < 1 ? "with weight" : "over", options.smooth));
  notes.push_back(note_on_coverage(columns, traces));
  for (const TracedColumn* column : columns) notes.push_back(column->failures);
  notes.push_back(traces.failures);
  for (const TracedColumn* column : columns) notes = union_of(std::move(notes), {column->stops});
  if (traces.is_coarse) notes.emplace_back("so many lines show only their extremes");
  return joined_notes(notes);
}

Panel make_panel(const Traces& traces, const Sharing& columns, const PlotOptions& options) {
  Panel panel{.x = traces.x_axis, .y = axis_of(columns, false), .right = axis_of(columns, true)};
  const bool grouped = traces.has_groups();
  for (std::size_t c = 0; c < columns.size(); ++c) {
    TracedColumn& column = *columns[c];
    const bool has_own_styles = !column.hints.right || traces.kind == PlotKind::stacked;
    for (const PlotSeries& series : traces.series) {
      const std::size_t own_style = (has_own_styles ? c * series.styles : 0) + series.style;
      for (Curve& curve : column.curves[series.number]) {
        curve.label = label_of(column, series, columns.size() > 1, grouped);
        curve.style = grouped ? own_style : c;
        curve.color = grouped ? "" : column.hints.color;
        curve.right = column.hints.right;
        curve.dashed = grouped && curve.right;
        curve.column = column.name;
        if (curve.mark == Mark::stacked_bars) fill_places(curve, traces.x_axis.categories.size());
        if (options.best != Best::none && column.mark == Mark::line && curve.role == CurveRole::data)
          panel.curves.push_back(best_so_far(curve, options.best));
        panel.curves.push_back(std::move(curve));
      }
    }
  }
  panel.note = note_of(panel, columns, traces, options);
  if (traces.kind == PlotKind::errorbar && panel.x.categories.empty()) leave_room_at_ends(panel);
  return panel;
}

}  // namespace

std::vector<Panel> curve_panels(const PlotRows& rows, const Selection& selection, const PlotOptions& options) {
  Traces traces = trace_lines_or_paths(rows, selection, options);
  const auto shares_the_space_of_x = [&](const Plotted* column) {
    const std::string& x = selection.roles.x;
    return !column->hints.right && are_of_one_space({stat_of(x), Hints(source_of(rows.head, x))}, *column);
  };
  std::vector<Panel> panels;
  for (const Sharing& columns : share_panels(traces, options)) {
    Panel& panel = panels.emplace_back(make_panel(traces, columns, options));
    panel.square = traces.kind == PlotKind::path && std::ranges::all_of(columns, shares_the_space_of_x);
  }
  return panels;
}

}  // namespace datafs::detail

// From rows to the points of lines and bars.
#pragma once

#include "datafs/plot/detail/derived_curves.hpp"
#include "datafs/plot/detail/selection.hpp"

namespace datafs::detail {

struct TracedColumn : Plotted {
  Mark mark = Mark::line;
  /// For each series, by its number: its curve, after the unsmoothed one if there is one. They have no looks yet.
  std::vector<std::vector<Curve>> curves;
  Extent extent;
  /// The most rows that one point is the mean of.
  double most_rows = 0;
  bool is_too_short = false;
  /// The least x from which a run has no more numbers, though it has rows.
  std::optional<double> ends_in_nan;
};

struct Traces {
  PlotKind kind = PlotKind::line;
  Axis x_axis;
  std::vector<PlotSeries> series;
  std::vector<TracedColumn> columns;
  /// Whether a line goes back and forth between runs that have no x in common.
  bool jumps = false;
  /// Whether there are so many lines that their thinning shows.
  bool is_coarse = false;
};

/// A point for each x of each series, in order. Rows that share one are averaged, by the code that `group` uses.
Traces trace(const PlotRows& rows, const Selection& selection, const PlotOptions& options);

}  // namespace datafs::detail

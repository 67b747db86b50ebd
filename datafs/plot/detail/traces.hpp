// From rows to the points of lines and bars.
#pragma once

#include "datafs/plot/detail/derived_curves.hpp"
#include "datafs/plot/detail/run_survey.hpp"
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
  /// For each series that has points which only some of its runs reach, by its number.
  std::map<std::size_t, Coverage> coverages;
  /// In which runs its numbers have failed, and which have stopped, and where.
  std::string failures, stops;
};

struct Traces {
  bool has_groups() const { return !series.empty() && !series.front().is_alone; }

  PlotKind kind = PlotKind::line;
  Axis x_axis;
  std::vector<PlotSeries> series;
  std::vector<TracedColumn> columns;
  /// Where x itself has failed.
  std::string failures;
  /// As in `PlotRows`.
  std::string how, noun;
  /// Whether there are so many lines that their thinning shows.
  bool is_coarse = false;
};

/// A point for each x of each series, in order. Rows that share one are averaged, by the code that `group` uses.
/// Runs whose steps differ are interpolated first.
Traces trace(const PlotRows& rows, const Selection& selection, const PlotOptions& options);

}  // namespace datafs::detail

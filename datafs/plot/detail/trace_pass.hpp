// What the parts of one pass over the rows of a plot share.
#pragma once

#include "datafs/plot/detail/selection.hpp"

namespace datafs::detail {

struct Route {
  /// Whether the rows are grouped before they are drawn.
  bool groups = false;
  /// Whether x starts again within a run, so that it is counted on.
  bool counts_on = false;
  /// Whether the counters go back too, as in a resumed run, so that points are placed by their numbers.
  bool goes_back = false;
  /// Whether a run gives several rows to one point, so that `err` is more than `sem`.
  bool repeats = false;
  /// Whether there are too many groups to hold.
  bool sorts = false;
  /// Whether the steps of the runs differ, so that they are interpolated.
  bool interpolates = false;
  friend bool operator==(const Route&, const Route&) = default;
};

// The numbers of one column in a batch. The last two may be empty.
struct TracedNumbers {
  View<double> values, spread, count;
};

struct TracePass {
  bool is_matched_by_row() const { return roles.along == Along::rows || roles.along == Along::guess; }
  bool is_placed_by_row() const { return roles.along == Along::rows || route.counts_on; }
  bool shows_err() const { return options.band == Band::automatic || options.band == Band::err; }
  std::string weight() const { return rows.is_weight_asked_for || !roles.x_is_step ? rows.weight : ""; }
  bool x_is_numbers() const { return !roles.x.empty() && is_plottable(source_of(rows.head, roles.x)); }
  // A setting may well have more runs at some of its values.
  bool can_show_coverage() const {
    const bool is_along_a_setting = selection.kind != PlotKind::line || roles.x_is_parameter || rows.are_runs;
    return !selection.has_categories && (roles.x_counts_rows || !is_along_a_setting);
  }

  const PlotRows& rows;
  const Selection& selection;
  const Roles& roles;
  const PlotOptions& options;
  Route route;
};

}  // namespace datafs::detail

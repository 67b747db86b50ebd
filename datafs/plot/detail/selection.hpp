// Which columns and rows of a table go where in a plot.
#pragma once

#include "datafs/plot/detail/hints.hpp"

namespace datafs::detail {

/// A column to draw.
struct Plotted {
  /// Its column's, without `/mean`.
  std::string name;
  Hints hints;
  View<double> values;
  /// From the `sem`, `sd` or `mcse` beside a `mean`, or from `NAME/err`; else empty.
  View<double> spread;
  /// As asked, or `mcse` if that was logged and `sem` was not.
  Band band = Band::sem;
  bool has_own_error = false;
  /// From the `count` beside a `mean`; else empty.
  View<double> count;
  /// What the legend is to call it, if not its label.
  std::string legend;

  std::string label() const { return hints.label.empty() ? name : hints.label; }
};

/// The rows of one series.
struct RowGroup {
  std::string label;
  std::size_t style = 0;
  std::vector<std::size_t> rows;
};

struct Selection {
  PlotKind kind = PlotKind::line;
  Axis x_axis;
  /// For each row of the table. Empty for a histogram.
  std::vector<double> x;
  std::vector<RowGroup> groups;
  std::vector<Plotted> columns;
  /// The positions of the columns that `has_edges`, in a histogram.
  std::vector<std::size_t> counted;
  /// Only for lines, and for a band of `mcse`.
  std::vector<std::uint32_t> run_of_row;
};

Selection select(const Table& table, PlotKind kind, const PlotOptions& options);
/// `options.kind`, or else the hinted one, or else what suits the table.
PlotKind kind_for(const Table& table, const PlotOptions& options);

const char* band_name(Band band);
std::string with_unit(const std::string& label, const std::string& unit);
/// Whether it only says how sure the value or the `mean` beside it is.
bool qualifies_a_mean(const Table& table, const std::string& name);
/// Of plain real numbers, one a row.
bool is_plottable(const Pinned& column);

/// Panels of curves.
std::vector<Panel> curve_panels(const Selection& selection, const PlotOptions& options);
std::vector<Panel> scatter_panels(const Selection& selection, const PlotOptions& options);
std::vector<Panel> histogram_panels(const Selection& selection, const PlotOptions& options);
/// Whether a column holds the counts of a histogram.
bool has_edges(const Pinned& column);
/// Of such a column, the sum of each group's rows.
Panel counted_panel(const Table& table, std::size_t column, const std::vector<RowGroup>& groups,
                    const PlotOptions& options);
std::vector<Panel> heat_panels(const Table& table, const PlotOptions& options);
/// Whether its first column names the others, as in a correlation table.
bool is_matrix(const Table& table);

/// A panel with the axes of one column.
Panel panel_for(const Selection& selection, const Plotted& column);
/// The points of `curve`, whose x must be in order, that improve on all those before.
Curve best_so_far(const Curve& curve, Best best);

}  // namespace datafs::detail

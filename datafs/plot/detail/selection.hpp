// Which columns of a table go where in a plot.
#pragma once

#include "datafs/plot/detail/rows.hpp"

namespace datafs::detail {

/// A column to draw.
struct Plotted {
  /// Its column's, without `/mean`.
  std::string name;
  Hints hints;
  /// The columns of its values, of its errors and of how many numbers each value is the mean of. The last two may be
  /// empty.
  std::string values, spread, count;
  /// Which `spread` is, unless it is the error of a value that is no mean.
  Band band = Band::automatic;
  bool has_own_error = false;
  /// What the legend is to call it, if not its label.
  std::string legend;

  std::string label() const { return hints.label.empty() ? name : hints.label; }
};

/// The columns that share their rows, and so their x.
struct Selection {
  PlotKind kind = PlotKind::line;
  Roles roles;
  Axis x_axis;
  /// Whether each value of x has a place of its own on the axis.
  bool has_categories = false;
  /// The columns that say where a row is in its run.
  Names counters;
  std::vector<Plotted> columns;
  /// In a histogram, the columns that hold the counts of one.
  std::vector<Plotted> counted;
};

/// One for each level of the table that has something to draw.
std::vector<Selection> select(const Table& head, const RoleReader& reader, PlotKind kind, const PlotOptions& options);
/// The series that were found, as they look among all. Throws if the legend suits neither those nor the columns.
std::vector<PlotSeries> series_of(const Numbering& found, const PlotRows& rows, const Selection& selection,
                                  const PlotOptions& options);

/// The reducer that gives it.
const char* band_name(Band band);
/// Without those that are empty.
std::string joined_notes(Names notes);
std::string with_unit(const std::string& label, const std::string& unit);

std::vector<Panel> curve_panels(const PlotRows& rows, const Selection& selection, const PlotOptions& options);
std::vector<Panel> scatter_panels(const PlotRows& rows, const Selection& selection, const PlotOptions& options);
std::vector<Panel> histogram_panels(const PlotRows& rows, const Selection& selection, const PlotOptions& options);
std::vector<Panel> heat_panels(const Table& table, const PlotOptions& options);

}  // namespace datafs::detail

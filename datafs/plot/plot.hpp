// Pictures of tables. docs/plots.md has the defaults, and the hints that metadata can give.
#pragma once

#include <optional>

#include "datafs/table/table.hpp"

namespace datafs {

struct Axis {
  std::string label;
  /// Fixed ends. What lies beyond is cut off.
  std::optional<double> min, max;
  /// The axis reaches at least so far, and further if the data do.
  std::optional<double> floating_min, floating_max;
  bool log = false;
  /// If given, the names of the positions 0, 1, ….
  std::vector<std::string> categories;
};

enum class Mark {
  line,
  points,
  bars,          ///< Beside the panel's other bars.
  stacked_bars,  ///< On the panel's earlier ones, which must have the same `x`.
  bins,          ///< `x` has the edges, one more than `y`.
};

/// One series. NaN and infinity leave gaps.
struct Curve {
  /// For the legend, which shows each label once.
  std::string label;
  Mark mark = Mark::line;
  std::vector<double> x, y;
  /// If given, how far a band or error bar reaches either side of `y`.
  std::vector<double> spread;
  /// Chooses the colour and the marker.
  std::size_t style = 0;
  /// `#rrggbb`, or one of blue, red, green, purple, orange, sky and grey, in place of the style's.
  std::string color;
  bool dashed = false;
  /// Whether it goes by the right axis.
  bool right = false;
};

/// A labelled line across a panel.
struct Reference {
  double at = 0;
  std::string label;
  bool vertical = false;
};

/// One frame with its axes. `note` is a small remark above it.
struct Panel {
  Axis x, y, right;
  std::vector<Curve> curves;
  std::vector<Reference> references;
  /// If it has two dimensions, it is drawn in place of curves, with row 0 at the top and `right` as its colour scale.
  Array heat;
  std::string note;
};

/// What is to be drawn. Make one with `plot`, and change it or add panels as you like.
struct Plot {
  std::string title;
  std::vector<Panel> panels;
};

/// docs/plots.md says what each draws.
enum class PlotKind { automatic, line, scatter, histogram, bar, stacked, heat };
/// What is drawn either side of a mean.
enum class Band { sem, sd, none, mcse };
/// Which way is an improvement.
enum class Best { none, min, max };

/// Whatever is left unset comes from metadata, or else from the data.
struct PlotOptions {
  PlotKind kind = PlotKind::automatic;
  std::string x;
  /// As for `Table::select`.
  std::vector<std::string> columns;
  /// A series for each group. Rows of a group that share an x are averaged.
  std::vector<std::string> by;
  /// Averages over runs and sources, in place of a line for each.
  bool mean = false;
  Band band = Band::sem;
  /// Columns that go by the right axis.
  std::vector<std::string> right;
  /// Joins only the points that improve on all those before them.
  Best best = Best::none;
  std::vector<Reference> references;
  /// Whatever is set in these holds for every panel.
  Axis x_axis, y_axis, right_axis;
  /// Of a histogram; 0 lets the data decide.
  std::size_t bins = 0;
  /// Of a tensor, the row whose cell is shown; by default the last.
  std::optional<std::size_t> row;
  std::string title;
};

/// These throw for a column that is not there or is not numbers, and for a hint that makes no sense.
Plot plot(const Table& table, const PlotOptions& options = {});
/// Also heeds the hints on directories.
Plot plot(Pinned node, const PlotOptions& options = {});
Plot plot(const Dir& dir, const PlotOptions& options = {});

/// The names that `PlotOptions::columns` can choose from, each with whether `options` draws it.
std::vector<std::pair<std::string, bool>> plottable_columns(const Table& table, const PlotOptions& options);
/// As the hint `plot.kind` names them, in the order of `PlotKind`.
const std::vector<std::string>& plot_kind_names();

struct SvgOptions {
  /// In pixels. The height is that of one panel's frame; 0 chooses it.
  std::size_t width = 760;
  std::size_t height = 0;
};

struct TerminalOptions {
  /// In characters, otherwise as above.
  std::size_t width = 80;
  std::size_t height = 0;
  bool color = false;
};

/// A whole SVG document, on white. Throws for a curve whose lengths disagree, or an axis whose ends make no sense.
std::string to_svg(const Plot& plot, const SvgOptions& options = {});
/// Lines of UTF-8, drawn with Braille dots.
std::string to_terminal(const Plot& plot, const TerminalOptions& options = {});

}  // namespace datafs

// Pictures of tables. docs/plots.md has the defaults, and the hints that metadata can give.
#pragma once

#include <optional>

#include "datafs/table/fit.hpp"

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

/// What a curve stands for.
enum class CurveRole {
  data,
  unsmoothed,  ///< Drawn faintly, and not in the legend.
  fit,
  formula,  ///< Drawn in the colour of the text. The axes do not stretch for it.
};

/// One series. NaN and infinity leave gaps, and a cross marks where its numbers fail.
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
  CurveRole role = CurveRole::data;
  /// The column that it shows, if any.
  std::string column;
  /// If given, how many numbers each point is the mean of.
  std::vector<double> count;
  /// How many points were left out of a thinned curve because the axes have no place for them.
  std::size_t placeless = 0;
  /// Of a mean whose runs begin or end apart, the least and the greatest x that they all reach. Any other point is
  /// drawn dashed and faint.
  std::optional<std::pair<double, double>> all_runs;
  /// Of bins, how many numbers have failed, and so lie in none.
  std::size_t failed = 0;
  /// Whether it is a line whose x may go back and forth.
  bool is_path = false;
  /// What went wrong with its runs, such as "1 of 3 runs died". The legend adds it to the label.
  std::string remark;
  /// The x and y of the points at which those runs stop. Each is marked.
  std::vector<std::pair<double, double>> stops;

  /// Whether only some of the runs reach that point.
  bool is_partial(std::size_t point) const {
    return all_runs && (x[point] < all_runs->first || x[point] > all_runs->second);
  }
};

/// A labelled line across a panel.
struct Reference {
  double at = 0;
  std::string label;
  bool vertical = false;
};

/// Where the cells of a heat map lie along an axis: evenly, each centred on its point, unless it has `edges`.
struct CellPlaces {
  double origin = 0;
  double spacing = 1;
  /// If given, they rise, and are one more than the cells.
  std::vector<double> edges;
  /// If given with `edges`, the value of a counter for each cell. Without them the cells are bins.
  std::vector<double> counters;

  bool are_bins() const { return !edges.empty() && counters.empty(); }
  /// The point or the counter of a cell, or the lower edge of a bin.
  double at(std::size_t cell) const {
    if (edges.empty()) return origin + static_cast<double>(cell) * spacing;
    return (are_bins() ? edges : counters).at(cell);
  }
  /// Where a cell begins.
  double edge(std::size_t cell) const {
    return edges.empty() ? origin + (static_cast<double>(cell) - 0.5) * spacing : edges.at(cell);
  }
};

/// One frame with its axes. `note` is a small remark above it.
struct Panel {
  Axis x, y, right;
  std::vector<Curve> curves;
  std::vector<Reference> references;
  /// If it has two dimensions, it is drawn in place of curves, with row 0 at the top and `right` as its colour scale.
  Array heat;
  std::string note;
  /// Whether a picture gives x and y one scale. It does not where that would make `heat` too thin to see.
  bool square = false;
  /// The places of the columns and rows of `heat`, instead of their numbers. With a `heat_y` that has no counters, row
  /// 0 is at the bottom.
  std::optional<CellPlaces> heat_x, heat_y;
};

/// What is to be drawn. Make one with `plot`, and change it or add panels as you like.
struct Plot {
  std::string title;
  std::vector<Panel> panels;
};

/// docs/plots.md says what each draws.
enum class PlotKind { automatic, line, scatter, histogram, bar, stacked, heat, errorbar, path };
/// What is drawn either side of a mean. `automatic` is `err`, or else a table's `mcse`, or else its `sem`.
enum class Band { automatic, sem, sd, none, mcse, err };
/// Which way is an improvement.
enum class Best { none, min, max };

/// An exact result to compare with.
struct FormulaCurve {
  /// Of `x`, which may also go by its column's name.
  std::string expression;
  /// By default the expression.
  std::string label;
  /// The column in whose panel it is drawn; by default the first panel.
  std::string column;
};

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
  Band band = Band::automatic;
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
  /// Whether a scatter plot has its least-squares line.
  bool fit = true;
  /// A panel for each column.
  bool separate = false;
  /// From 1 up, each point of a line becomes the mean of so many around it. Below 1, the weight of the past in an
  /// exponential average.
  double smooth = 0;
  /// Names for the series in their order, and for the y axes of the panels in theirs.
  std::vector<std::string> legend, y_labels;
  std::vector<FormulaCurve> formulas;
  /// Whether panels have their notes, which a paper has in its caption.
  bool notes = true;
  RoleOptions roles;
  /// The width in pixels of the picture that is to be made. Long curves then keep only the points that it can show
  /// within the ends of the axes, so memory does not grow with the rows. 0 keeps every point, for `drawn_table`.
  std::size_t resolution = 0;
  /// If it has a model, that is fitted to the points of each series, and drawn with its band and its parameters. Its
  /// `by` does not count.
  FitOptions model;
  /// One panel for all the columns of lines, paths or bars, however unlike they are. It overrules `separate`.
  bool together = false;
};

/// These throw for a column that is not there or is not numbers, and for a hint that makes no sense.
Plot plot(const Table& table, const PlotOptions& options = {});
/// Also heeds the hints on directories.
Plot plot(Pinned node, const PlotOptions& options = {});
Plot plot(const Dir& dir, const PlotOptions& options = {});

/// The numbers that are drawn, within the fixed ends of x, and of a heat map's y: the columns `x`, `series`, `mean`,
/// `error` and `count`, and `partial` if any point is. For a histogram they are `from`, `to`, `series` and `count`, and
/// for a heat map `series`, `row`, `column` and `value`, `x` and `y` if it has coordinates or counters, and `from` and
/// `to` if it has bins.
Table drawn_table(const Plot& plot);

/// The names that `PlotOptions::columns` can choose from, each with whether `options` draws it. The first rows of the
/// table are enough.
std::vector<std::pair<std::string, bool>> plottable_columns(const Table& table, const PlotOptions& options);
/// As the hint `plot.kind` names them, in the order of `PlotKind`.
const std::vector<std::string>& plot_kind_names();

struct SvgOptions {
  /// In pixels. The height is that of one panel's frame; 0 chooses it.
  std::size_t width = 760;
  std::size_t height = 0;
  /// In place of `height`, the height that the whole picture is to fill. Too many panels overflow it.
  std::size_t room = 0;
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

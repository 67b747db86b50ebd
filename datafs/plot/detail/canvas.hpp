// What a plot is drawn on. One layout serves the SVG and the terminal.
#pragma once

#include "datafs/plot/detail/colors.hpp"
#include "datafs/plot/detail/scale.hpp"

namespace datafs::detail {

/// y grows downward.
struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
  double width() const { return right - left; }
  double height() const { return bottom - top; }
};

struct Pen {
  /// Without one, that of the text.
  std::optional<Color> color;
  /// Chooses the marker and the shading.
  std::size_t style = 0;
  /// 0 is solid.
  std::size_t dash = 0;
  bool faint = false;
  /// For the part of a mean that only some runs reach.
  bool is_partial = false;
};

enum class Anchor { start, middle, end };
enum class Side { left, right, bottom };

struct Lettering {
  Anchor anchor = Anchor::start;
  /// Degrees, anticlockwise.
  int angle = 0;
  bool bold = false;
  bool faint = false;
  std::optional<Color> color;
};

/// A panel's frame, and the scales along it.
struct Frame {
  /// Coordinates stay near the picture, however far off the number is.
  static double bounded(double fraction) { return std::clamp(fraction, -1000.0, 1000.0); }
  double across(double value) const { return box.left + bounded(x.fraction(value)) * box.width(); }
  double down(double value, bool by_right = false) const {
    const double fraction = bounded((by_right ? right : y).fraction(value));
    return y_runs_down ? box.top + fraction * box.height() : box.bottom - fraction * box.height();
  }

  Box box;
  Scale x;
  Scale y;
  Scale right;
  bool y_runs_down = false;
  bool is_heat = false;
};

class Canvas {
 public:
  struct Metrics {
    double line;      // the height of a line of text
    double gap;       // between things side by side
    double leading;   // between things one above the other
    double cell;      // the least width of a heat map's cell; frames begin at multiples of it
    bool is_graphic;  // whether text can be turned, and drawn over colour
  };
  explicit Canvas(Metrics metrics) : metrics(metrics) {}
  virtual ~Canvas() = default;

  /// Of text that has no control characters.
  virtual double width_of(std::string_view text) const = 0;
  /// `at.y` is the middle of the line.
  virtual void text(Point at, std::string_view text, const Lettering& how) = 0;
  virtual void axis(const Box& frame, Side side, const std::vector<double>& ticks, bool grid) = 0;
  /// What is drawn between these two is cut off at the frame.
  virtual void enter(const Frame& frame) = 0;
  virtual void leave() = 0;
  virtual void line(const std::vector<Point>& points, const Pen& pen) = 0;
  /// The pieces of one line, which may be very many.
  virtual void lines(const std::vector<std::vector<Point>>& pieces, const Pen& pen) {
    for (const std::vector<Point>& piece : pieces) line(piece, pen);
  }
  virtual void band(const std::vector<Point>& upper, const std::vector<Point>& lower, const Pen& pen) = 0;
  virtual void markers(const std::vector<Point>& points, const Pen& pen) = 0;
  /// Where a run has stopped before its end.
  virtual void stop(Point at, const Pen& pen) {
    text(at, "⊗", {.anchor = Anchor::middle, .bold = true, .color = pen.color});
  }
  virtual void bar(const Box& box, const Pen& pen, bool translucent) = 0;
  /// One cell of a heat map.
  virtual void shade(const Box& box, double fraction, bool diverging) = 0;

  const Metrics metrics;
};

/// Returns the height of the whole. A `frame_height` of 0 lets it choose.
double draw(const Plot& plot, Canvas& canvas, double width, double frame_height);
/// The `frame_height` with which the whole is as high as `room`. It leaves rough sketches on the canvas.
double frame_height_to_fill(const Plot& plot, Canvas& canvas, double width, double room);

}  // namespace datafs::detail

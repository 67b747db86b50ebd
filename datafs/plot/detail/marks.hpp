// What is drawn within a panel's frame.
#pragma once

#include "datafs/plot/detail/canvas.hpp"

namespace datafs::detail {

/// How far a panel's curves, references or cells reach on each axis; of y, only within the fixed ends of x.
struct Reach {
  Reach() = default;
  /// Throws for a curve whose lengths disagree.
  explicit Reach(const Panel& panel);
  Extent x, y, right;
  /// Points that are not missing, and yet cannot be drawn.
  std::size_t placeless = 0;
  bool has_right = false;
  bool has_data = false;
};

/// How far one of its curves reaches on its y axis.
Extent heights_of(const Panel& panel, const Curve& curve);
bool is_heat(const Panel& panel);
Pen pen_of(const Panel& panel, const Curve& curve);
/// Of the panel's reference line number `index`.
Pen reference_pen(std::size_t index);

void draw_curves(const Panel& panel, const Frame& frame, Canvas& canvas);
/// Their marks may reach over the frame's edge.
void draw_stops(const Panel& panel, const Frame& frame, Canvas& canvas);
void draw_heat(const Panel& panel, const Frame& frame, Canvas& canvas);
void draw_color_scale(const Frame& frame, const Box& box, Canvas& canvas);
/// Whether a heat map has more cells than can be drawn. Each block then shows its most extreme one.
bool is_condensed(const Panel& panel, const Frame& frame, const Canvas& canvas);

}  // namespace datafs::detail

// Keeping, of the points of a curve, only those that a picture can show.
#pragma once

#include "datafs/plot/detail/scale.hpp"

namespace datafs::detail {

/// One point of a `Curve`.
struct Dot {
  double x = 0;
  double y = 0;
  double spread = NAN;
  double count = NAN;
};

/// Leaves a curve with these points, in this order.
void keep_points(Curve& curve, const std::vector<std::size_t>& points);

/// Is given the points of one curve, those of a line in order of x. Of a long line it keeps the first, the lowest, the
/// highest and the last point in each column of a grid, and of many markers one in each square. The side of a square is
/// a power of two, so the grid can grow coarser as points come, and the result does not depend on when it did. Of a
/// long path it keeps the steps that cross a square which no earlier one has.
class Thinner {
 public:
  /// `curve` has no points yet. The axes are those that it is drawn on, and `resolution` is as in `PlotOptions`.
  Thinner(Curve curve, const Axis& x, const Axis& y, std::size_t resolution, bool has_spread);

  void add(const Dot& dot) {
    curve_.x.push_back(dot.x);
    curve_.y.push_back(dot.y);
    if (has_spread_) curve_.spread.push_back(dot.spread);
    if (resolution_ == 0) curve_.count.push_back(dot.count);
  }
  /// Drops what it need not keep. So many `curves` share the memory of one plot.
  void trim(std::size_t curves);
  Curve finish(std::size_t curves);
  /// Whether it has had to thin to columns that are several pixels wide.
  bool is_coarse() const { return cells_ != 0 && cells_ < std::min<std::size_t>(resolution_ / 3, 128); }

 private:
  /// The part of one axis that is in sight and has points, cut into cells.
  struct Grid {
    explicit Grid(const Axis& axis);
    bool has_place(double value) const { return is_finite(value) && (!log || value > 0); }
    bool shows(double value) const { return value >= min && value <= max; }
    void reach(double value);
    /// Into at least `count` cells and about twice as many at most, and one more on each side for all that is beyond.
    void divide(std::size_t count);
    /// In cells, from the start of the first that is in sight.
    double place(double value) const { return (log ? std::log2(value) : value) * per_unit - first; }
    std::size_t cell(double value) const;

    double min, max;
    bool log;
    double low = HUGE_VAL, high = -HUGE_VAL;
    double per_unit = 0, first = 0;
    std::size_t cells = 0;
  };

  std::size_t cells_for(std::size_t curves) const;
  std::size_t most_unthinned(std::size_t cells) const;
  void thin(std::size_t cells);
  void thin_path(std::size_t curves);
  void keep(std::vector<std::size_t> points, std::size_t cells);
  void survey();
  std::vector<std::size_t> points_of_path();
  std::vector<std::size_t> points_of_line() const;
  std::vector<std::size_t> points_of_cloud() const;

  Curve curve_;
  Grid x_, y_;
  std::size_t resolution_;
  bool has_spread_;
  std::size_t kept_ = 0;  // by the last thinning, which had so many cells
  std::size_t cells_ = 0;
};

}  // namespace datafs::detail

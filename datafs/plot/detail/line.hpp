#pragma once

#include <algorithm>

#include "datafs/plot/detail/derived_curves.hpp"

namespace datafs::detail {

/// One column of one series. It is given its points in order, and smooths and thins them. Where x goes back, another
/// piece begins.
class Line {
 public:
  /// The axes are those that it is drawn on.
  Line(Mark mark, const Axis& x, const Axis& y, const PlotOptions& options, bool has_spread);

  /// `is_partial` says that only some runs of the series reach the point.
  void add(const Dot& dot, bool is_partial);
  /// So many `lines` share the memory of one plot.
  void trim(std::size_t lines);
  /// The curve of each piece, after the unsmoothed one if there is one.
  std::vector<Curve> finish(std::size_t lines);
  bool is_coarse() const { return std::ranges::any_of(curves_, &Thinner::is_coarse); }
  bool has_partial_points() const { return has_partial_points_; }

 private:
  void put(const Dot& dot);
  void begin_piece();
  void end_piece();

  bool joins_;
  double x_ = NAN;
  bool has_gap_ = false;
  double smooth_ = 0;
  /// The curves that a piece begins with, and those of all the pieces.
  std::vector<Thinner> blank_, curves_;
  std::unique_ptr<Smoother> smoother_;
  std::size_t present_ = 0, alone_ = 0, streak_ = 0;
  double whole_from_ = HUGE_VAL, whole_to_ = -HUGE_VAL;
  bool has_partial_points_ = false;
};

}  // namespace datafs::detail

// Curves that are computed: smoothed lines, the best so far, and formulas.
#pragma once

#include <array>
#include <deque>

#include "datafs/plot/detail/thinning.hpp"

namespace datafs::detail {

/// Smooths a line and its band point by point, as `PlotOptions::smooth` says. Gaps stay, and do not count as points.
/// What is averaged with a failed number has failed.
class Smoother {
 public:
  explicit Smoother(double amount);
  /// Gives `out` the points that are now known.
  void add(const Dot& dot, Thinner& out);
  void finish(Thinner& out);

 private:
  /// Of the finite values of y and of the spread, each one's sum and weight; and how many have failed.
  using Sums = std::array<double, 5>;

  void give_first(Thinner& out);

  double amount_;
  std::deque<Dot> waiting_;
  std::size_t added_ = 0, given_ = 0;  // of the points that are no gaps
  // The window is `older_`, each of which has the sums from there to its newest, and then `newer_`. So nothing is ever
  // subtracted, which would let one vast number spoil all those after it.
  std::vector<Sums> older_, newer_;
  Sums of_newer_{};
};

/// The points of `curve`, whose x must be in order, that improve on all those before, up to the first that has failed.
Curve best_so_far(const Curve& curve, Best best);

/// Marks the last finite point of a line's pieces, or the last that does not lie beyond `x`.
void mark_stop(std::span<Curve> pieces, double x = HUGE_VAL);

/// Values of x that lie evenly across the data, or between the axis's fixed ends.
std::vector<double> steps_across(const Axis& axis, const Extent& data);

/// Across each panel's data, or between its fixed ends. `x_name` is that of the column along x, if there is one.
void add_formulas(std::vector<Panel>& panels, const std::vector<FormulaCurve>& formulas, const std::string& x_name);

}  // namespace datafs::detail

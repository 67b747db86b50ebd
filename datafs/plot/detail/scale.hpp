// From numbers to places along an axis, with round ticks.
#pragma once

#include "datafs/plot/plot.hpp"

namespace datafs::detail {

/// Of the finite numbers that it is given.
struct Extent {
  void add(double x) {
    if (!is_finite(x)) return;
    low = std::min(low, x);
    high = std::max(high, x);
    if (x > 0) least_positive = std::min(least_positive, x);
    whole = whole && x == std::floor(x);
  }
  bool empty() const { return low > high; }

  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double least_positive = HUGE_VAL;
  bool whole = true;
};

/// 1, 2 or 5 times a power of ten.
struct Step {
  double size() const { return times(1); }
  /// The double nearest to that multiple.
  double times(double k) const;
  /// The highest multiple that is not above `x`.
  double below(double x) const;

  int digit;
  int power;
};

/// The least that is no less than `size`.
Step round_step(double size);
/// Whether there is room for ticks between the two.
bool is_wide(double low, double high);
/// How far an axis reaches either side of a constant.
double padding_for(double x);
std::string not_drawn(std::size_t count);

struct Tick {
  double at;
  std::string text;
};

class Scale {
 public:
  Scale() = default;
  /// With `round_ends`, the ends that are not fixed move out, to a tick if one is near. Throws for ends that make no
  /// sense.
  Scale(const Axis& axis, const Extent& data, std::size_t most_ticks, bool round_ends);

  /// 0 at `low` and 1 at `high`. NaN for what has no place: NaN, infinity, and on a log axis all from 0 down.
  double fraction(double x) const {
    if (!is_finite(x) || (log && x <= 0)) return std::numeric_limits<double>::quiet_NaN();
    return log ? std::log(x / low) / std::log(high / low) : (x / 2 - low / 2) / (high / 2 - low / 2);
  }

  double low = 0;
  double high = 1;
  bool log = false;
  std::vector<Tick> ticks;

 private:
  void tick_linearly(std::size_t most, bool whole, bool round_low, bool round_high);
  bool tick_by_powers(std::size_t most, bool round_low, bool round_high);
};

}  // namespace datafs::detail

// How much of a value's variance each factor accounts for, in a linear model that adds up their effects.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace datafs::detail {

struct Factor {
  static constexpr std::uint32_t absent = -1;

  /// Of each observation: one of `levels`, or `absent`.
  std::vector<std::uint32_t> level_of;
  std::size_t levels = 0;
  /// If not 0, the effect is a polynomial of the level. Otherwise each level has its own.
  std::size_t degree = 0;
};

/// What cannot be told is NaN.
struct VarianceShares {
  /// Type II sums of squares, less what chance would give them, over the total: Kelley's ε².
  std::vector<double> of_factors;
  /// What the factors account for, but none of them alone, and what they do not account for.
  double shared = NAN, rest = NAN;
};

VarianceShares variance_shares(std::span<const double> values, const std::vector<Factor>& factors);

}  // namespace datafs::detail

#pragma once

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// Count, sum, mean and squared deviations of some numbers, in a form that merges accurately.
struct Moments {
  double count = 0;
  double sum = 0;
  double centre = 0;  // the mean is centre + offset, which together hold more digits than one double
  double offset = 0;
  double squares = 0;  // about the mean

  double mean() const;
  /// Divides by count - `lost`. NaN unless that is positive.
  double variance(double lost) const;
};

Moments merge(const Moments& a, const Moments& b);

/// Of the elements of a real array that has no missing rows; NaN is skipped. The same bits on any number of threads
/// and with any instruction set.
Moments moments_of(const Array& array);

/// The vector kernel, for one block that fits the cache.
inline constexpr std::size_t moments_block = 1024;
Moments block_moments(const double* x, std::size_t size);
Moments block_moments(const float* x, std::size_t size);

}  // namespace datafs::detail

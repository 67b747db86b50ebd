#pragma once

#include <functional>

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

/// Gives the groups of some rows, from `first` on. Called from several threads at once.
using GroupOfRows = std::function<void(std::size_t first, std::span<std::uint32_t> out)>;

/// The same of each group. Only for a plain column of floats, and few enough groups.
inline constexpr std::size_t most_scattered_groups = 16384;
std::vector<Moments> moments_by_group(const Array& array, const GroupOfRows& group_of, std::size_t groups);

/// Completes moments that have count, sum and centre, from the sums of the deviations from it and of their squares.
inline void add_deviations(Moments& m, double deviations, double squares) {
  m.offset = deviations / m.count;
  m.squares = is_finite(squares) ? std::max(squares - deviations * m.offset, 0.0) : squares;
}

/// The vector kernel, for one block that fits the cache.
inline constexpr std::size_t moments_block = 1024;
Moments block_moments(const double* x, std::size_t size);
Moments block_moments(const float* x, std::size_t size);
/// The least and the greatest of at least one integer.
std::pair<std::int64_t, std::int64_t> block_bounds(const std::int64_t* x, std::size_t size);

}  // namespace datafs::detail

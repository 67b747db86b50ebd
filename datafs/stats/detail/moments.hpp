#pragma once

#include <array>
#include <optional>

#include "datafs/stats/detail/growing.hpp"
#include "datafs/store/array.hpp"

namespace datafs::detail {

/// Count, sum, mean and squared deviations of some numbers, in a form that merges accurately.
struct Moments {
  double count = 0;
  double sum = 0;
  double centre = 0;  // the mean is centre + offset, which together hold more digits than one double
  double offset = 0;
  double squares = 0;  // about the mean

  /// Whether a number has failed, or infinities of both signs have met.
  bool has_failed() const { return is_nan(sum); }
  double mean() const;
  /// Divides by count - `lost`. NaN unless that is positive.
  double variance(double lost) const;
};

Moments merge(const Moments& a, const Moments& b);

/// Of numbers that each count as much as their weight.
struct WeightedMoments {
  Moments moments;
  double squared_weights = 0;

  /// Those that give the weighted mean, variance and `sem`. Their count is Kish's effective one.
  Moments effective() const;
};

inline WeightedMoments merge(const WeightedMoments& a, const WeightedMoments& b) {
  return {merge(a.moments, b.moments), a.squared_weights + b.squared_weights};
}

/// Of the elements of a real array that has no missing rows; gaps are skipped. The same bits on any number of threads
/// and with any instruction set.
Moments moments_of(const Array& array);

/// The same of each group's numbers, for as many as fit the cache.
std::vector<Moments> moments_by_group(std::span<const double> x, std::span<const std::uint32_t> group_of_row,
                                      std::size_t groups);
/// Of one integer, whose digits beyond a double's are kept.
Moments moments_of_integer(long double x);

/// The moments of many groups, laid out so that neighbours are updated as vectors.
class MomentsOfGroups {
 public:
  /// New groups are empty.
  void resize(std::size_t groups);
  /// Adds `x[i]` to the group `first + i`. Gaps are skipped.
  void update(std::size_t first, std::span<const double> x);
  void merge(std::size_t group, const Moments& more);
  void fetch_ahead(std::size_t group) const {
    for (const Growing<double>* field : {&count_, &sum_, &centre_, &offset_, &squares_})
      __builtin_prefetch(&(*field)[group], 1);
  }
  Moments operator[](std::size_t group) const {
    return {count_[group], sum_[group], centre_[group], offset_[group], squares_[group]};
  }

 private:
  Growing<double> count_, sum_, centre_, offset_, squares_;
};

/// Completes moments that have count, sum and centre, from the sums of the deviations from it and of their squares.
inline void add_deviations(Moments& m, double deviations, double squares) {
  m.offset = deviations / m.count;
  m.squares = is_finite(squares) ? std::max(squares - deviations * m.offset, 0.0) : squares;
}

/// The vector kernel, for one block that fits the cache.
inline constexpr std::size_t moments_block = 1024;
Moments block_moments(const double* x, std::size_t size);
Moments block_moments(const float* x, std::size_t size);
/// Welford's step for each of `size` groups, whose fields are given in the order of `Moments`.
void block_update(const double* x, std::size_t size, const std::array<double*, 5>& fields);
/// The `InitialSequence` of the deviations of at most `moments_block` numbers from `mean`. Nothing if it has not ended
/// after `most_lags`, which is a multiple of 16.
std::optional<double> block_initial_sequence(std::span<const double> x, double mean, std::size_t most_lags);
/// The least and the greatest of at least one integer.
std::pair<std::int64_t, std::int64_t> block_bounds(const std::int64_t* x, std::size_t size);

}  // namespace datafs::detail

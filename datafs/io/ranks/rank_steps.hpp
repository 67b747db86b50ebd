// The steps by which the rows of different ranks are matched.
#pragma once

#include <algorithm>

#include "datafs/io/ranks/shares.hpp"

namespace datafs::detail {

/// The step of each of one rank's rows. Steps never fall, since each begins with how often the counters have.
class RankSteps {
 public:
  using Step = std::span<const double>;

  /// A counter may be null or short. Without any, a row's step is its number from `rows.begin` on.
  RankSteps(std::span<const Pinned* const> counters, RowRange rows);

  static bool is_before(Step a, Step b) { return std::ranges::lexicographical_compare(a, b); }

  Step at(std::size_t row) const { return Step(numbers_).subspan((row - rows_.begin) * width_, width_); }
  /// The first row that is after this step.
  std::size_t end_of(Step step) const;
  /// Whether both have the same steps in their first `count` rows.
  bool begins_as(const RankSteps& other, std::size_t count) const;
  bool has_ties() const { return has_ties_; }

 private:
  RowRange rows_;
  std::size_t width_;
  std::vector<double> numbers_;
  bool has_ties_ = false;
};

}  // namespace datafs::detail

// The reducer `err`: the error of a mean, whether its values are correlated, or from several runs, or both.
#pragma once

#include <memory_resource>

#include "datafs/stats/detail/moments.hpp"

namespace datafs::detail {

/// What one run says of its own mean.
struct RunError {
  Moments moments;
  double squared_error = 0;
  /// Whether it moves one way throughout, as a clock does.
  bool is_monotonic = false;
};

/// One run whose values come piece by piece. It holds only the sums of at most 1,024 blocks.
class BlockedRun {
 public:
  explicit BlockedRun(std::pmr::memory_resource* memory = std::pmr::get_default_resource()) : blocks_(memory) {}

  /// No value may be a gap.
  void add(double x) {
    if (count_ == 0) origin_ = x;
    open_ += x - origin_;
    squares_ += (x - origin_) * (x - origin_);
    if ((++count_ & (block_size_ - 1)) == 0) end_block();
  }
  void add(std::span<const double> x);
  /// Once, after at least two values.
  RunError finish();

 private:
  void end_block();

  double origin_ = 0;  // the sums are of the distances from it
  double open_ = 0;
  double squares_ = 0;
  std::size_t count_ = 0;
  std::size_t block_size_ = 1;  // a power of two
  std::pmr::vector<double> blocks_;
};

/// One run that has several values at a step, which may be correlated in any way. It holds a sum for each step.
class RunOfParts {
 public:
  explicit RunOfParts(std::pmr::memory_resource* memory) : steps_(memory) {}

  /// No value may be a gap. The steps may come in any order.
  void add(std::size_t step, double x) {
    if (steps_.empty()) origin_ = x;
    if (step >= steps_.size()) steps_.resize(step + 1);
    steps_[step].count += 1;
    steps_[step].sum += x - origin_;
    squares_ += (x - origin_) * (x - origin_);
  }

 private:
  friend class RunErrors;
  struct Step {
    double count = 0, sum = 0;
  };

  double origin_ = 0;  // the sums are of the distances from it
  double squares_ = 0;
  std::pmr::vector<Step> steps_;
};

/// What `BlockedRun` gives, of at least two values whose moments are known.
RunError error_of_run(std::span<const double> x, const Moments& moments);
/// The reducer `err` of those, if they are finite and all that there is.
double error_of_one_run(std::span<const double> x, const Moments& moments);

/// The runs of one mean. It need not be told of those that have only one value.
class RunErrors {
 public:
  void add(const RunError& run);
  /// It must be told of each of these that has a value.
  void add(const RunOfParts& run);
  /// `all` are the moments of the values of all the runs.
  double error(const Moments& all) const;
  /// How many independent values the runs are worth, if they are plainly too few to estimate an error from.
  std::optional<double> too_few_values() const;

 private:
  void add(const Moments& own, double squared_error, bool is_monotonic);
  double if_steps_were_independent(const Moments& all) const;

  double runs_ = 0;
  double own_ = 0;     // the sum of (count × error)²
  double within_ = 0;  // the same if the values were independent
  bool are_monotonic_ = true;
  Moments values_;
  Moments means_;  // each counts as the square of its run's count
  // The same two of the steps of runs that have parts, and how many those are.
  Moments values_of_steps_, means_of_steps_;
  double steps_ = 0;
};

}  // namespace datafs::detail

// Statistics of rows whose order matters. docs/errors.md defines them.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "datafs/store/row_marks.hpp"

namespace datafs::detail {

/// Numbers in row order, none of them missing. No two runs are taken for one series.
struct RunSeries {
  std::span<const double> values;
  /// They follow each other, none is empty, and together they are all the values.
  std::vector<RowRange> runs;

  std::span<const double> of(RowRange run) const { return values.subspan(run.begin, run.end - run.begin); }
  std::size_t longest_run() const;
};

/// Geyer's initial monotone sequence (doi:10.1214/ss/1177011137).
class InitialSequence {
 public:
  InitialSequence() = default;
  /// For `add_pair`.
  explicit InitialSequence(double at_lag_0) : sum_(-at_lag_0) {}

  /// Is given the sums of products at the next lags, an even number of them. False once it has ended.
  bool add(std::span<const double> lags) {
    if (pair_ == HUGE_VAL) sum_ = -lags.front();
    for (std::size_t k = 0; k < lags.size(); k += 2) {
      if (!add_pair(lags[k] + lags[k + 1])) return false;
    }
    return true;
  }
  /// The same for the next two lags, added up.
  bool add_pair(double pair) {
    pair_ = std::min(pair_, pair);
    if (pair_ <= 0) return false;
    sum_ += 2 * pair_;
    return true;
  }
  /// That at lag 0, and twice those at the others.
  double sum() const { return sum_; }

 private:
  double pair_ = HUGE_VAL;
  double sum_ = 0;
};

/// 1 + 2Σρ, by that sequence. Pairs of rows are taken within a run, but
/// about the `mean` of all runs, so that runs which disagree give a long time and not a small error.
double correlation_time(const RunSeries& series, double mean, double sd);
/// The same of one run, about its own mean.
double correlation_time(std::span<const double> run);
/// ρ of one run at the lags from 0 up to `last_lag`, as far as it has rows: Σ(xᵢ − x̄)(xᵢ₊ₖ − x̄) / Σ(xᵢ − x̄)². They are
/// gaps if it never changes, and have failed if it is not finite.
std::vector<double> autocorrelation(std::span<const double> run, std::size_t last_lag);
/// How many first values of one run to drop; at most half of them.
std::size_t transient_length(std::span<const double> run);
/// The greater of the bulk's and the tails' rank-normalised split R-hat (arXiv:1903.08008). Runs may differ in length.
double rank_rhat(const RunSeries& series);
/// Whether every run only rises, as a clock does, or counts in equal steps and starts again.
bool counts_rows(const RunSeries& series);

}  // namespace datafs::detail

// Whether runs have settled: each by itself, and all on the same distribution.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "datafs/stats/detail/large_array.hpp"
#include "datafs/stats/detail/moments.hpp"
#include "datafs/stats/detail/series.hpp"

namespace datafs::detail {
namespace {

// The cut, within the first half, that leaves the least standard error of the mean, as judged by the means of all
// windows of this many values (White's marginal standard error rule, on overlapping batches).
std::size_t best_cut(std::span<const double> x, std::size_t window) {
  const double origin = x.back();
  double in_window = 0;
  double windows = 0;
  double mean = 0;
  double squares = 0;
  double least = INFINITY;
  std::size_t best = 0;
  for (std::size_t cut = x.size(); cut-- > 0;) {
    in_window += x[cut] - origin;
    if (cut + window > x.size()) continue;
    const double step = in_window - mean;
    mean += step / ++windows;
    squares += step * (in_window - mean);
    in_window -= x[cut + window - 1] - origin;
    if (const double error = squares / (windows * windows); cut <= x.size() / 2 && error <= least) {
      least = error;
      best = cut;
    }
  }
  return best;
}

// The longest span, of 1, 2, 4… values, over which the series starts out unlike its later self: far off in the first
// span, and still off the same way in the second. It is 0 if there is none.
std::size_t longest_odd_start(std::span<const double> x) {
  constexpr double far_off = 2.5;       // in standard deviations of such spans
  constexpr std::size_t too_brief = 2;  // to ask for a second span
  LargeArray running(DType::float64, {x.size() + 1});
  const std::span<double> sums = running.as<double>();
  sums[0] = 0;
  for (std::size_t i = 0; i < x.size(); ++i) sums[i + 1] = sums[i] + (x[i] - x.back());
  for (std::size_t span = std::bit_floor(x.size() / 4); span != 0; span /= 2) {
    const double usual =
        (sums.back() - sums[2 * span]) * static_cast<double>(span) / static_cast<double>(x.size() - 2 * span);
    const auto offset = [&](std::size_t first) { return sums[first + span] - sums[first] - usual; };
    double squares = 0;
    for (std::size_t first = 2 * span; first + span <= x.size(); ++first) squares += offset(first) * offset(first);
    const double sd = std::sqrt(squares / static_cast<double>(x.size() - 3 * span + 1));
    const bool stays_off = span <= too_brief || offset(span) * std::copysign(1.0, offset(0)) > sd;
    if (std::abs(offset(0)) > far_off * sd && stays_off) return span;
  }
  return 0;
}

// Newton's method on the logarithm of the lower tail, which is concave. So it closes in from any start.
double normal_quantile(double p, double start) {
  constexpr double close_enough = 1e-7;  // the next step would be its square
  for (double z = start;;) {
    const double below = std::erfc(-z / std::numbers::sqrt2) / 2;
    const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    const double step = std::log(p / below) * below / density;
    z += step;
    if (!(std::abs(step) > close_enough)) return z;
  }
}

// Replaces each value by the normal score of its rank, with Blom's offset. Ties share their mean rank.
void to_normal_scores(std::vector<double>& x) {
  constexpr double offset = 3.0 / 8;
  std::vector<std::pair<double, std::size_t>> sorted(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) sorted[i] = {x[i], i};
  std::ranges::sort(sorted, {}, &std::pair<double, std::size_t>::first);
  double lower_score = 0;
  for (std::size_t begin = 0, end = 0; begin < x.size(); begin = end) {
    while (end < x.size() && sorted[end].first == sorted[begin].first) ++end;
    const double rank = static_cast<double>(begin + end + 1) / 2;
    const double p = (rank - offset) / (static_cast<double>(x.size()) + 1 - 2 * offset);
    lower_score = normal_quantile(std::min(p, 1 - p), lower_score);
    for (std::size_t i = begin; i < end; ++i) x[sorted[i].second] = p < 0.5 ? lower_score : -lower_score;
  }
}

Moments moments_in(std::span<const double> x) {
  return moments_of(Array::from_bytes(DType::float64, {x.size()}, Bytes::borrow(x.data(), x.size_bytes())));
}

double rhat_of_ranks(std::vector<double> x, const std::vector<RowRange>& halves) {
  to_normal_scores(x);
  const RunSeries scores{x, halves};
  std::vector<double> means;
  double within = 0;
  double within_biased = 0;
  for (const RowRange half : halves) {
    const Moments moments = moments_in(scores.of(half));
    means.push_back(moments.mean());
    within += moments.variance(1);
    within_biased += moments.variance(0);
  }
  return std::sqrt((within_biased + static_cast<double>(means.size()) * moments_in(means).variance(1)) / within);
}

double median_of(std::vector<double> even) {
  const auto middle = even.begin() + std::ssize(even) / 2;
  std::ranges::nth_element(even, middle);
  return (*std::max_element(even.begin(), middle) + *middle) / 2;
}

}  // namespace

// Single values show a short spike, and windows of √n a drift that is hidden in the noise. Clark and others found that
// window the most robust (doi:10.1021/acs.jctc.4c01359). That rule alone would also cut away any rare, large
// fluctuation in the first half, and so bias a skewed series. Hence the cut must be in proportion to an odd start.
std::size_t transient_length(std::span<const double> run) {
  constexpr std::size_t least_values = 4;
  // Nothing up to an infinite value can stay.
  const auto infinite = std::find_if_not(run.rbegin(), run.rend(), is_finite<double>);
  const auto lost = static_cast<std::size_t>(run.rend() - infinite);
  const std::span<const double> rest = run.subspan(lost);
  if (rest.size() < least_values) return std::min(lost, run.size() / 2);
  const auto window = static_cast<std::size_t>(std::sqrt(static_cast<double>(rest.size())));
  constexpr std::size_t most_spans = 8;
  const std::size_t best = std::max(best_cut(rest, 1), best_cut(rest, window));
  std::size_t cut = 0;
  // A wild start may hide a slower one behind it.
  for (std::size_t span = 1; cut < best && span != 0; cut += most_spans * span)
    span = longest_odd_start(rest.subspan(cut));
  return std::min(lost + std::min(cut, best), run.size() / 2);
}

double rank_rhat(const RunSeries& series) {
  constexpr std::size_t least_values = 4;
  std::vector<double> x;
  std::vector<RowRange> halves;
  for (const RowRange run : series.runs) {
    const std::span<const double> whole = series.of(run);
    if (whole.size() < least_values) return NAN;
    for (const std::span<const double> half : {whole.first(whole.size() / 2), whole.last(whole.size() / 2)}) {
      halves.push_back({x.size(), x.size() + half.size()});
      x.insert(x.end(), half.begin(), half.end());
    }
  }
  if (series.runs.size() < 2) return NAN;
  const double bulk = rhat_of_ranks(x, halves);
  const double median = median_of(x);
  if (!is_finite(median)) return bulk;
  for (double& value : x) value = std::abs(value - median);
  return std::max(bulk, rhat_of_ranks(std::move(x), halves));
}

bool counts_rows(const RunSeries& series) {
  return std::ranges::all_of(series.runs, [&](RowRange run) {
    const std::span<const double> x = series.of(run);
    if (std::ranges::is_sorted(x)) return true;
    const auto [low, high] = std::ranges::minmax(x);
    std::optional<double> step;
    for (std::size_t i = 1; i < x.size(); ++i) {
      if (x[i] < x[i - 1] && x[i] != low) return false;
      if (x[i] <= x[i - 1]) continue;
      if (step && *step != x[i] - x[i - 1]) return false;
      step = x[i] - x[i - 1];
    }
    return step && high - low > *step;  // two values are a switch
  });
}

}  // namespace datafs::detail

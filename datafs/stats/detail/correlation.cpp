// Autocorrelation. Most series lose their memory within a few rows, so lags are summed in stages, each of which is
// begun only if the last did not reach far enough. A stage for L lags takes O(n log L).
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <numeric>
#include <unsupported/Eigen/FFT>
#include <utility>

#include "datafs/stats/detail/parallel.hpp"
#include "datafs/stats/detail/series.hpp"
#include "datafs/store/array.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t direct_lags = 16;
constexpr std::size_t direct_block = 1024;
constexpr std::size_t stage_growth = 32;

using Spectrum = std::vector<std::complex<double>>;

Eigen::FFT<double> real_fourier() { return Eigen::FFT<double>({}, Eigen::FFT<double>::HalfSpectrum); }

// Sums of the products of standard scores that lie k rows apart in one run.
class LagSums {
 public:
  LagSums(const RunSeries& series, double mean, double sd) : series_(series), mean_(mean), scale_(1 / sd) {
    sums_ = over_blocks<double>(direct_block, direct_lags, 0, [&] { return DirectAdder{*this}; });
  }

  const std::vector<double>& sums() const { return sums_; }

  /// Adds the next stage's lags. Returns false if no run is long enough to have any.
  bool extend() {
    const std::size_t known = sums_.size();
    const std::size_t longest = series_.longest_run();
    if (known >= longest) return false;
    const std::size_t lags = std::min(known * stage_growth, std::bit_ceil(longest));
    const Spectrum spectrum =
        over_blocks<std::complex<double>>(lags, lags + 1, known, [&] { return SpectrumAdder(*this, lags); });
    std::vector<double> back(2 * lags);
    real_fourier().inv(back.data(), spectrum.data(), std::ssize(back));
    std::ranges::copy(std::span(back).first(lags).subspan(known), std::back_inserter(sums_));
    return true;
  }

 private:
  // An adder is given a run and the first row of one of its blocks, in rising order.
  struct DirectAdder {
    void operator()(RowRange run, std::size_t first, std::vector<double>& total) const {
      const std::size_t rows = std::min(direct_block, run.end - first);
      std::array<double, direct_block + direct_lags> z;
      owner.fill_scores({first, run.end}, std::span(z).first(rows + direct_lags));
      std::array<double, direct_lags> sums{};
      for (std::size_t i = 0; i < rows; ++i) {
#pragma GCC unroll 16
        for (std::size_t k = 0; k < direct_lags; ++k) sums[k] += z[i] * z[i + k];
      }
      std::ranges::transform(total, sums, total.begin(), std::plus());
    }
    const LagSums& owner;
  };

  // Adds the spectrum of a block's products with itself and with the block before.
  class SpectrumAdder {
   public:
    SpectrumAdder(const LagSums& owner, std::size_t size)
        : owner_(owner), size_(size), padded_(2 * size), now_(size + 1), before_(size + 1) {}

    void operator()(RowRange run, std::size_t first, Spectrum& total) {
      if (first == run.begin) {
        std::ranges::fill(now_, 0);
      } else if (first != next_) {
        transform({first - size_, first});
      }
      std::swap(before_, now_);
      transform({first, run.end});
      next_ = first + size_;
      for (std::size_t k = 0; k <= size_; ++k) {
        const std::complex<double> shifted = k % 2 == 0 ? before_[k] : -before_[k];
        total[k] += std::conj(now_[k] + shifted) * now_[k];
      }
    }

   private:
    void transform(RowRange rows) {
      owner_.fill_scores(rows, std::span(padded_).first(size_));
      fourier_.fwd(now_.data(), padded_.data(), std::ssize(padded_));
    }

    const LagSums& owner_;
    Eigen::FFT<double> fourier_ = real_fourier();
    std::size_t size_;
    std::size_t next_ = 0;
    std::vector<double> padded_;
    Spectrum now_, before_;
  };

  // With zeros past the last row.
  void fill_scores(RowRange rows, std::span<double> out) const {
    const std::size_t count = std::min(out.size(), rows.end - rows.begin);
    std::ranges::transform(series_.values.subspan(rows.begin, count), out.begin(),
                           [this](double x) { return (x - mean_) * scale_; });
    std::ranges::fill(out.subspan(count), 0);
  }

  // Adds up `size` numbers over the blocks of the runs that have more than `too_short` rows. How the work is divided
  // depends on the rows alone, so the bits do not depend on the threads.
  template <class T, class MakeAdder>
  std::vector<T> over_blocks(std::size_t block, std::size_t size, std::size_t too_short, MakeAdder make) const {
    constexpr std::size_t least_task_rows = std::size_t{1} << 18, least_task_blocks = 8, most_tasks = 16;
    const std::size_t rows = series_.values.size();
    const std::size_t tasks =
        std::clamp<std::size_t>(rows / std::max(least_task_rows, least_task_blocks * block), 1, most_tasks);
    std::vector<std::vector<T>> totals(tasks);
    parallel_for(tasks, [&](std::size_t task) {
      const RowRange mine{rows * task / tasks, rows * (task + 1) / tasks};
      auto add = make();
      totals[task].resize(size);
      for (const RowRange run : series_.runs) {
        if (run.end - run.begin <= too_short) continue;
        for (std::size_t first = run.begin; first < std::min(run.end, mine.end); first += block) {
          if (first >= mine.begin) add(run, first, totals[task]);
        }
      }
    });
    for (const std::vector<T>& total : std::span(totals).subspan(1))
      std::ranges::transform(totals.front(), total, totals.front().begin(), std::plus());
    return std::move(totals.front());
  }

  const RunSeries& series_;
  double mean_;
  double scale_;
  std::vector<double> sums_;
};

// The middle of some values, and how far they reach from it. That scales them as well as their deviation does, and
// neither overflows nor vanishes.
struct Extent {
  double mean = 0, reach = 0;
};

Extent extent_of(std::span<const double> values) {
  if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) return {NAN, NAN};
  const auto [least, most] = std::ranges::minmax(values);
  if (least == most) return {least, 0};
  const auto mean = static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L) / values.size());
  return {mean, std::max(most - mean, mean - least)};
}

}  // namespace

std::size_t RunSeries::longest_run() const {
  std::size_t longest = 0;
  for (const RowRange run : runs) longest = std::max(longest, run.end - run.begin);
  return longest;
}

double correlation_time(const RunSeries& series, double mean, double sd) {
  constexpr std::size_t least_values = 4;
  const std::size_t count = series.values.size();
  if (!std::isfinite(sd)) return NAN;
  if (sd == 0 || series.longest_run() == 1) return 1;
  if (count < least_values) return NAN;
  LagSums lags(series, mean, sd);
  const std::vector<double>& sums = lags.sums();
  InitialSequence sequence;
  for (std::size_t known = 0; sequence.add(std::span(sums).subspan(known));) {
    known = sums.size();
    if (!lags.extend()) break;
  }
  // Rows that alternate can bring the estimate to 0 or below. The bound is Stan's and ArviZ's.
  const double least = std::min(1.0, 1 / std::log10(static_cast<double>(count)));
  return std::max(sequence.sum() / sums[0], least);
}

double correlation_time(std::span<const double> run) {
  if (run.empty()) return NAN;
  const auto [mean, reach] = extent_of(run);
  return correlation_time({run, {{0, run.size()}}}, mean, reach);
}

std::vector<double> autocorrelation(std::span<const double> run, std::size_t last_lag) {
  if (run.empty()) return {};
  const auto [mean, reach] = extent_of(run);
  std::vector<double> curve(std::min(last_lag, run.size() - 1) + 1, reach == 0 ? NAN : failed_number<double>);
  if (!(reach > 0)) return curve;
  const RunSeries series{run, {{0, run.size()}}};
  LagSums lags(series, mean, reach);
  while (lags.sums().size() < curve.size()) lags.extend();
  for (std::size_t k = 0; k < curve.size(); ++k) curve[k] = lags.sums()[k] / lags.sums()[0];
  return curve;
}

}  // namespace datafs::detail

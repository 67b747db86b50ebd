// A pass counts the numbers in each of many ranges. The next looks only at the range that has the wanted one, and once
// that has few enough, they are collected.
#include "datafs/stats/detail/quantiles.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>

#include "datafs/stats/detail/large_array.hpp"
#include "datafs/stats/detail/ordered_bits.hpp"
#include "datafs/stats/detail/parallel.hpp"

namespace datafs::detail {
namespace {

double between(double low, double high, double part) {
  if (part == 0) return low;
  if (!is_finite(high - low)) return low * (1 - part) + high * part;
  return part < 0.5 ? low + (high - low) * part : high - (high - low) * (1 - part);
}

// The value of this rank, and the next, which is `above` if there is none.
std::pair<double, double> neighbours_at(std::span<double> values, std::size_t rank, double above) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(values, at);
  return {*at, at + 1 == values.end() ? above : *std::min_element(at + 1, values.end())};
}

class QuantileSearch {
 public:
  QuantileSearch(std::size_t count, const std::function<Array(std::size_t)>& piece)
      : count_(count), piece_(piece), tasks_(std::clamp<std::size_t>(count, 1, threads_to_use())) {}

  double find(double fraction) {
    constexpr std::size_t most_collected = std::size_t{1} << 19;
    std::vector<std::size_t> counts = count_in_buckets();
    const std::size_t total = std::reduce(counts.begin(), counts.end());
    if (has_failed_) return failed_number<double>;
    if (total == 0) return NAN;
    const double position = fraction * static_cast<double>(total - 1);
    rank_ = static_cast<std::size_t>(position);
    std::size_t left = narrow(counts);
    while (left > most_collected && span_ != 0) left = narrow(count_in_buckets());
    const auto [low, high] = collect(left);
    return between(low, high, position - std::floor(position));
  }

 private:
  static constexpr int bucket_bits = 16;

  int shift() const { return std::max(static_cast<int>(std::bit_width(span_)) - bucket_bits, 0); }

  void for_each_piece(const std::function<void(std::size_t task, std::span<const double>)>& use) const {
    parallel_for(tasks_, [&](std::size_t task) {
      for (std::size_t i = task; i < count_; i += tasks_) use(task, piece_(i).astype(DType::float64).numbers<double>());
    });
  }

  // NaN lies beyond both infinities, and so in no bucket.
  std::vector<std::size_t> count_in_buckets() {
    constexpr std::size_t outside = std::size_t{1} << bucket_bits;
    const bool is_first_pass = span_ == ordered_bits(HUGE_VAL) - ordered_bits(-HUGE_VAL);
    std::vector<std::vector<std::size_t>> counts(tasks_, std::vector<std::size_t>(outside + 8));
    for_each_piece([&](std::size_t task, std::span<const double> values) {
      std::size_t* const buckets = counts[task].data();
      const std::uint64_t first = first_, span = span_;
      const int dropped = shift();
      // Without a branch, which would be a toss-up, and without adding to one count again and again.
      const auto left_out = [&] { return std::reduce(buckets + outside, buckets + outside + 8); };
      const std::size_t left_out_before = left_out();
      for (std::size_t i = 0; i < values.size(); ++i) {
        const std::uint64_t place = ordered_bits(values[i]) - first;
        const std::uint64_t is_inside = -static_cast<std::uint64_t>(place <= span);
        ++buckets[(place >> dropped & is_inside) | ((outside + i % 8) & ~is_inside)];
      }
      const bool may_have_failed = is_first_pass && left_out() != left_out_before;
      if (may_have_failed && std::ranges::any_of(values, [](double x) { return is_failed(x); })) has_failed_ = true;
    });
    for (const std::vector<std::size_t>& more : std::span(counts).subspan(1))
      std::ranges::transform(counts.front(), more, counts.front().begin(), std::plus());
    counts.front().resize(outside);
    return std::move(counts.front());
  }

  // Returns how many numbers are left.
  std::size_t narrow(const std::vector<std::size_t>& counts) {
    std::uint64_t bucket = 0;
    for (; rank_ >= counts.at(bucket); ++bucket) rank_ -= counts[bucket];
    const std::uint64_t skipped = bucket << shift();
    first_ += skipped;
    span_ = std::min(span_ - skipped, (std::uint64_t{1} << shift()) - 1);
    return counts[bucket];
  }

  std::pair<double, double> collect(std::size_t left) const {
    const double only = from_ordered_bits(first_);
    if (span_ == 0 && rank_ + 1 < left) return {only, only};
    std::vector<std::vector<double>> inside(tasks_);
    std::vector<std::uint64_t> beyond(tasks_, ordered_bits(HUGE_VAL) - first_);
    for_each_piece([&](std::size_t task, std::span<const double> values) {
      const std::uint64_t first = first_, span = span_;
      const bool needs_beyond = rank_ + 1 == left;
      for (const double x : values) {
        const std::uint64_t place = ordered_bits(x) - first;
        if (place <= span) {
          if (span != 0) inside[task].push_back(x);
        } else if (needs_beyond) {
          beyond[task] = std::min(beyond[task], place);  // what lies below has wrapped round, and is greater
        }
      }
    });
    const double above = from_ordered_bits(first_ + std::ranges::min(beyond));
    if (span_ == 0) return {only, above};
    for (const std::vector<double>& more : std::span(inside).subspan(1))
      inside.front().insert(inside.front().end(), more.begin(), more.end());
    return neighbours_at(inside.front(), rank_, above);
  }

  std::size_t count_;
  const std::function<Array(std::size_t)>& piece_;
  std::size_t tasks_;
  std::atomic<bool> has_failed_ = false;
  // The wanted number has this rank among those whose ordered bits are from `first_` to `first_ + span_`.
  std::size_t rank_ = 0;
  std::uint64_t first_ = ordered_bits(-HUGE_VAL);
  std::uint64_t span_ = ordered_bits(HUGE_VAL) - first_;
};

}  // namespace

double quantile_in_place(std::span<double> values, double fraction) {
  if (values.empty()) return NAN;
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto [low, high] = neighbours_at(values, static_cast<std::size_t>(position), NAN);
  return between(low, high, position - std::floor(position));
}

double weighted_quantile(std::span<const double> values, std::span<const double> weights, double fraction) {
  struct Weighted {
    double value, weight;
  };
  LargeArray memory(DType::float64, {2 * values.size()});
  std::size_t size = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (weights[i] != 0) memory.data<Weighted>()[size++] = {values[i], weights[i]};
  }
  if (size == 0) return NAN;
  const std::span<Weighted> all = memory.as<Weighted>().first(size);
  std::ranges::sort(all, {}, [](const Weighted& it) { return std::pair(it.value, it.weight); });
  double left = fraction * (std::reduce(weights.begin(), weights.end()) - (all.front().weight + all.back().weight) / 2);
  for (std::size_t i = 0; i + 1 < size; ++i) {
    const double step = (all[i].weight + all[i + 1].weight) / 2;
    if (left < step) return between(all[i].value, all[i + 1].value, left / step);
    left -= step;
  }
  return all.back().value;
}

double quantile_of_pieces(std::size_t count, const std::function<Array(std::size_t)>& piece, double fraction) {
  return QuantileSearch(count, piece).find(fraction);
}

}  // namespace datafs::detail

#include "datafs/stats/detail/errors.hpp"

#include <algorithm>
#include <numeric>

namespace datafs::detail {
namespace {

constexpr std::size_t most_blocks = moments_block;

double sum_of_blocks(std::span<const double> blocks) { return std::reduce(blocks.begin(), blocks.end()); }

// An incomplete last one is dropped.
std::span<double> joined_blocks(std::span<double> blocks, std::size_t factor) {
  for (std::size_t i = 0; i < blocks.size() / factor; ++i)
    blocks[i] = sum_of_blocks(blocks.subspan(i * factor, factor));
  return blocks.first(blocks.size() / factor);
}

// The variance of one block's sum, times the blocks' `tau`. Nothing if their correlation outlasts `most_lags`.
std::optional<double> long_run_variance(std::span<const double> blocks, double mean, std::size_t most_lags) {
  const std::optional<double> sum = block_initial_sequence(blocks, mean, most_lags);
  return sum ? std::optional(*sum / static_cast<double>(blocks.size() - 1)) : std::nullopt;
}

// Long correlations are summed on fewer and longer blocks, so that the time stays in proportion to the values.
double squared_error_of_blocks(std::span<const double> blocks, double mean, double block_size, const Moments& moments) {
  constexpr std::size_t least_blocks = 4, few_blocks = 128, brief_lags = 16, factor = 4;
  const double if_independent = moments.variance(1) / moments.count;
  if (blocks.size() < least_blocks || !(if_independent > 0)) return if_independent;
  if (const auto variance = long_run_variance(blocks, mean, blocks.size() > few_blocks ? brief_lags : few_blocks))
    return std::max(*variance / (block_size * moments.count), if_independent);
  std::vector<double> copy(blocks.begin(), blocks.end());
  const std::span<const double> longer = joined_blocks(copy, factor);
  return squared_error_of_blocks(longer, sum_of_blocks(longer) / static_cast<double>(longer.size()),
                                 block_size * factor, moments);
}

bool moves_one_way(std::span<const double> x) {
  return std::ranges::is_sorted(x) || std::ranges::is_sorted(x, std::greater());
}

// The sum of the squares of the distances of `some` from the mean of `all`.
double squares_about(const Moments& some, const Moments& all) {
  const double distance = (some.centre - all.centre) + (some.offset - all.offset);
  return some.squares + some.count * distance * distance;
}

}  // namespace

void BlockedRun::add(std::span<const double> x) {
  constexpr std::size_t worth_a_vector = 16;
  while (!x.empty()) {
    const std::size_t size = std::min(block_size_ - count_ % block_size_, x.size());
    if (size < worth_a_vector) {
      for (const double value : x.first(size)) add(value);
    } else {
      const auto distance = [origin = origin_](double value) { return value - origin; };
      const auto square = [&](double value) { return distance(value) * distance(value); };
      open_ += std::transform_reduce(x.data(), x.data() + size, 0.0, std::plus(), distance);
      squares_ += std::transform_reduce(x.data(), x.data() + size, 0.0, std::plus(), square);
      count_ += size;
      if (count_ % block_size_ == 0) end_block();
    }
    x = x.subspan(size);
  }
}

// The block that would be one too many stays open, as the first half of a longer one.
void BlockedRun::end_block() {
  if (blocks_.size() < most_blocks) return blocks_.push_back(std::exchange(open_, 0));
  blocks_.resize(joined_blocks(blocks_, 2).size());
  block_size_ *= 2;
}

RunError BlockedRun::finish() {
  const double sum = sum_of_blocks(blocks_);
  Moments moments{.count = static_cast<double>(count_), .centre = origin_};
  moments.sum = moments.count * origin_ + sum + open_;
  add_deviations(moments, sum + open_, squares_);
  const double mean = sum / static_cast<double>(blocks_.size());
  return {moments, squared_error_of_blocks(blocks_, mean, static_cast<double>(block_size_), moments),
          moves_one_way(blocks_)};
}

RunError error_of_run(std::span<const double> x, const Moments& moments) {
  if (x.size() <= most_blocks) return {moments, squared_error_of_blocks(x, moments.mean(), 1, moments)};
  BlockedRun run;
  run.add(x);
  return run.finish();
}

double error_of_one_run(std::span<const double> x, const Moments& moments) {
  const double sem = std::sqrt(moments.variance(1)) / std::sqrt(moments.count);
  return std::max(std::sqrt(error_of_run(x, moments).squared_error), sem);
}

void RunErrors::add(const RunError& run) {
  within_ += run.moments.count * run.moments.variance(1);
  add(run.moments, run.squared_error, run.is_monotonic);
}

// A step moves the mean by its count times its own mean's distance. The plain mean of those moves has the same error.
void RunErrors::add(const RunOfParts& run) {
  Moments own{.centre = run.origin_};
  double distances = 0, steps = 0;
  for (const auto [count, sum] : run.steps_) {
    own.count += count;
    distances += sum;
    steps += count != 0 ? 1 : 0;
  }
  own.sum = own.count * run.origin_ + distances;
  add_deviations(own, distances, run.squares_);
  BlockedRun moves;
  for (const auto [count, sum] : run.steps_) {
    if (count == 0) continue;
    moves.add((sum - count * own.offset) * steps / own.count);
    means_of_steps_ = merge(means_of_steps_, {.count = count * count, .centre = run.origin_, .offset = sum / count});
  }
  values_of_steps_ = merge(values_of_steps_, own);
  steps_ += steps;
  if (steps == 1) return add(own, 0, true);
  const RunError of_moves = moves.finish();
  within_ += own.count * own.count * of_moves.moments.variance(1) / steps;
  add(own, of_moves.squared_error, of_moves.is_monotonic);
}

void RunErrors::add(const Moments& own, double squared_error, bool is_monotonic) {
  ++runs_;
  own_ += own.count * own.count * squared_error;
  are_monotonic_ = are_monotonic_ && is_monotonic;
  values_ = merge(values_, own);
  means_ = merge(means_, {.count = own.count * own.count, .centre = own.centre, .offset = own.offset});
}

// Without parts each value is a step, and this is `sem`.
double RunErrors::if_steps_were_independent(const Moments& all) const {
  const double sem = std::sqrt(all.variance(1)) / std::sqrt(all.count);
  if (steps_ == 0 || is_nan(sem)) return sem;
  const double other_values = all.count - values_of_steps_.count;
  const double of_other_values = other_values == 0 ? 0 : all.squares - squares_about(values_of_steps_, all);
  const double steps = steps_ + other_values;
  if (steps == 1) return std::numeric_limits<double>::quiet_NaN();
  const double squares = std::max(squares_about(means_of_steps_, all) + of_other_values, 0.0);
  return std::sqrt(squares * steps / (steps - 1)) / all.count;
}

// A run moves the mean by its count times its own mean's distance. The spread between runs is that of those moves.
double RunErrors::error(const Moments& all) const {
  const double sem = if_steps_were_independent(all);
  if (runs_ == 0 || is_nan(sem)) return sem;
  const double lone_values = all.count - values_.count;
  const double of_lone_values = lone_values == 0 ? 0 : all.squares - squares_about(values_, all);
  const double runs = runs_ + lone_values;
  const double between = runs > 1 ? (squares_about(means_, all) + of_lone_values) * runs / (runs - 1) : 0;
  return std::max(std::sqrt(std::max(between, own_)) / all.count, sem);
}

std::optional<double> RunErrors::too_few_values() const {
  constexpr double plain_tau = 4, enough = 20, enough_runs = 4;
  const double tau = own_ / within_;
  const double steps = values_.count - values_of_steps_.count + steps_;
  const bool is_short = runs_ < enough_runs && !are_monotonic_ && tau > plain_tau && steps < enough * tau;
  return is_short ? std::optional(steps / tau) : std::nullopt;
}

}  // namespace datafs::detail

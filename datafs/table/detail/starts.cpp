#include "datafs/table/detail/starts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace datafs::detail {
namespace {

// A number is drawn between `size` and `size × 2^octaves`.
struct Guess {
  double size = 1, octaves = 0;
};

std::vector<Guess> guesses_from(const Table& inputs, std::span<const double> y) {
  constexpr double narrowest = -6, quickest = 7;
  const double mean = std::accumulate(y.begin(), y.end(), 0.0) / static_cast<double>(y.size());
  const auto peak = std::ranges::max_element(y, {}, [&](double one) { return std::abs(one - mean); });
  std::vector<Guess> guesses = {{1}, {mean}, {*peak}};
  for (std::size_t c = 0; c < inputs.columns(); ++c) {
    const Array column = inputs.column(c);
    if (!is_real(column.dtype()) || !column.cell().empty()) continue;
    const View<double> x(column.astype(DType::float64));
    const auto [least, most] = std::minmax_element(x.begin(), x.end());
    const double span = *most - *least;
    if (!(span > 0) || !std::isfinite(span)) continue;
    const Guess rate = {1 / span, quickest};  // twice, since a frequency must be hit closely
    const Guess at_peak = {x[static_cast<std::size_t>(peak - y.begin())]};
    guesses.insert(guesses.end(), {at_peak, {*least + span / 2}, {span, narrowest}, rate, rate});
  }
  return guesses;
}

}  // namespace

std::vector<std::vector<double>> starts_to_try(const Table& inputs, std::span<const double> y,
                                               const std::vector<double>& start, std::size_t given) {
  constexpr std::size_t count = 400;
  const std::vector<Guess> guesses = guesses_from(inputs, y);
  std::mt19937 random(1);
  std::vector<std::vector<double>> starts(count, start);
  for (std::vector<double>& one : starts) {
    for (double& parameter : std::span(one).subspan(given)) {
      const Guess& guess = guesses[random() % guesses.size()];
      parameter = guess.size * std::exp2(guess.octaves * static_cast<double>(random()) / std::mt19937::max());
    }
  }
  return starts;
}

}  // namespace datafs::detail

#include "datafs/plot/detail/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace datafs::detail {
namespace {

constexpr double largest = std::numeric_limits<double>::max();

// `1.5e6`, where fmt has `1.5e+06`.
std::string with_exponent(double x) {
  for (int digits = 0;; ++digits) {
    const std::string text = fmt::format("{:.{}e}", x, digits);
    double back = 0;
    std::from_chars(text.data(), text.data() + text.size(), back);
    if (back != x && digits < 16) continue;
    const std::size_t e = text.find('e');
    return x == 0 ? "0" : text.substr(0, e + 1) + std::to_string(std::stoi(text.substr(e + 1)));
  }
}

std::string with_minus(std::string text) { return text.starts_with('-') ? text.replace(0, 1, "−") : text; }

// An end moves out to the next tick, unless that would leave more than half a step empty. It then only keeps the data
// off the frame. An axis of few steps needs all its ticks.
double end_beyond(double data, double tick, double step, double steps) {
  constexpr double least_steps = 3, margin = 0.1;
  if (steps < least_steps || std::abs(tick - data) <= step / 2) return tick;
  return data + std::copysign(margin * step, tick - data);
}

}  // namespace

double Step::times(double k) const {
  const std::string text = fmt::format("{:.0f}e{}", k * digit, power);
  double x = power < 0 ? 0 : std::copysign(largest, k);
  std::from_chars(text.data(), text.data() + text.size(), x);
  return x + 0.0;  // never -0
}

double Step::below(double x) const {
  const double k = std::round(x / size());
  return times(k) <= x ? k : k - 1;
}

Step round_step(double size) {
  const int power = static_cast<int>(std::floor(std::log10(size)));
  for (const int digit : {1, 2, 5}) {
    if (Step{digit, power}.size() >= size * (1 - 1e-9)) return {digit, power};
  }
  return {1, power + 1};
}

bool is_wide(double low, double high) {
  return high - low > std::max(1e-300, 1e-13 * std::max(std::abs(low), std::abs(high)));
}

double padding_for(double x) { return std::abs(x) < 1e-290 ? 1 : std::abs(x) / 10; }

std::string not_drawn(std::size_t count) {
  return fmt::format("{} {} no place on the axis", count, count == 1 ? "value has" : "values have");
}

Scale::Scale(const Axis& axis, const Extent& data, std::size_t most_ticks, bool round_ends)
    : log(axis.log && axis.categories.empty()) {
  for (const auto& end : {axis.min, axis.max}) {
    if (end && (!is_finite(*end) || (log && *end <= 0)))
      fail(std::errc::invalid_argument, "{} axis cannot end at {}", log ? "a log" : "an", *end);
  }
  if (axis.min && axis.max && *axis.min >= *axis.max)
    fail(std::errc::invalid_argument, "an axis cannot run from {} to {}", *axis.min, *axis.max);
  Extent reach = data;
  for (const auto& end : {axis.floating_min, axis.floating_max}) reach.add(end.value_or(NAN));
  const bool nothing = log ? reach.high <= 0 : reach.empty();
  if (!axis.categories.empty()) {
    reach = {-0.5, static_cast<double>(axis.categories.size()) - 0.5};
  } else if (nothing) {
    reach = {0, log ? 10.0 : 1.0, 1, false};
  }
  low = axis.min.value_or(log ? reach.least_positive : reach.low);
  high = axis.max.value_or(reach.high);
  if (!is_wide(low, high)) {
    // The data are constant, or lie beyond the fixed end.
    const double centre = axis.min ? low : high;
    const double padding = data.whole && !log && std::abs(centre) < 10 ? 1 : padding_for(centre);
    const double below = log ? centre / 2 : std::max(centre - padding, -largest);
    const double above = std::min(log ? centre * 2 : centre + padding, largest);
    low = axis.min && !axis.max ? centre : below;
    high = axis.max && !axis.min ? centre : above;
  }
  if (log) {  // the ratio of the ends must be a number
    high = std::max(high, 1e-306);
    low = std::max({low, high / 1e300, 1e-307});
  }

  most_ticks = std::max<std::size_t>(most_ticks, 2);
  if (!axis.categories.empty()) {
    const auto stride =
        static_cast<std::size_t>(std::ceil(std::min(high - low, reach.high + 0.5) / static_cast<double>(most_ticks)));
    for (std::size_t i = 0; i < axis.categories.size(); i += stride)
      ticks.push_back({static_cast<double>(i), axis.categories[i]});
  } else if (!log || !tick_by_powers(most_ticks, round_ends && !axis.min, round_ends && !axis.max)) {
    const bool whole = data.whole && !nothing && high - low >= 1;
    tick_linearly(most_ticks, whole, round_ends && !axis.min && !log, round_ends && !axis.max);
  }
  std::erase_if(ticks, [&](const Tick& tick) { return !(tick.at >= low && tick.at <= high); });
}

void Scale::tick_linearly(std::size_t most, bool whole, bool round_low, bool round_high) {
  const auto gaps = static_cast<double>(most);
  const Step step = round_step(std::max(high / gaps - low / gaps, whole ? 1.0 : 0.0));
  const double first = step.below(low);
  const double last = -step.below(-high);
  if (round_low) low = end_beyond(low, step.times(first), step.size(), last - first);
  if (round_high) high = end_beyond(high, step.times(last), step.size(), last - first);
  const double size = std::max(std::abs(low), std::abs(high));
  const bool plain = size >= 1e-3 && (size < 1e7 || (size < 1e15 && step.size() < size / 1000));
  for (int i = 0; first + i <= last; ++i) {
    const double at = step.times(first + i);
    if (std::abs(at) == largest) continue;
    ticks.push_back({at, with_minus(plain ? fmt::format("{:.{}f}", at, std::max(-step.power, 0)) : with_exponent(at))});
  }
}

// Declines if the axis is too short for two ticks at 1, 2 and 5 times powers of ten.
bool Scale::tick_by_powers(std::size_t most, bool round_low, bool round_high) {
  const double decades = std::log10(high / low);
  if (decades < 0.8) return false;
  const bool fine = 3 * decades <= static_cast<double>(most);
  const int stride = static_cast<int>(std::ceil(decades / static_cast<double>(most)));
  const int first = static_cast<int>(std::floor(std::log10(low) / stride)) * stride;
  std::vector<double> places;
  for (int power = first; power <= 308 && (places.empty() || places.back() < high); power += stride) {
    for (const int digit : {1, 2, 5}) {
      if (const double at = Step{digit, power}.size(); at > 0 && (fine || digit == 1)) places.push_back(at);
    }
  }
  const auto above_low = std::ranges::upper_bound(places, low);
  const auto from_high = std::ranges::lower_bound(places, high);
  const auto beyond = [&](double data, double tick) {
    const double step = fine ? 1 / 3.0 : stride, power = std::log10(tick);
    const double end = end_beyond(std::log10(data), power, step, static_cast<double>(from_high - above_low + 1));
    return end == power ? tick : std::pow(10, end);
  };
  if (round_low && above_low != places.begin() && is_finite(high / above_low[-1] * 1e4))
    low = beyond(low, above_low[-1]);
  if (round_high && from_high != places.end() && is_finite(*from_high / low)) high = beyond(high, *from_high);
  const bool plain = low >= 1e-4 && high <= 1e6;
  for (const double at : places) ticks.push_back({at, plain ? fmt::format("{}", at) : with_exponent(at)});
  return true;
}

}  // namespace datafs::detail

#include "datafs/table/detail/rounded_keys.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "datafs/store/floats.hpp"

namespace datafs::detail {
namespace {

constexpr int most_decades = 60;

double power_of_ten(int exponent) {
  static const auto powers = [] {
    std::array<double, most_decades + 16> all{};
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = std::pow(10.0, static_cast<double>(i));
    return all;
  }();
  return powers[static_cast<std::size_t>(exponent)];
}

// With this many digits, or one more.
double nearest_decimal(double x, int decade, int digits) {
  constexpr double rounder = 0x1.8p52;
  const int places = digits - 1 - decade;
  const double scale = power_of_ten(std::abs(places));
  return places >= 0 ? (x * scale + rounder - rounder) / scale : (x / scale + rounder - rounder) * scale;
}

}  // namespace

double without_rounding(double x) {
  constexpr double of_long_sums = 1e-11, never_beyond = 1e-7;  // which keeps the microseconds of a date apart
  constexpr std::uint64_t last_bits = 0xFF;
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const int exponent = static_cast<int>(magnitude_bits(x) >> 52) - 1023;
  const int decade = exponent * 1233 >> 12;  // log10(2), rounded down
  if (std::abs(decade) > most_decades) return x + 0.0;
  const double decimal = nearest_decimal(x, decade, 7);
  if (std::abs(x - decimal) <= std::min(of_long_sums * std::abs(x), never_beyond)) return decimal;
  if (std::abs(x) >= 0x1p20) return x;
  if (const auto narrow = static_cast<float>(x); narrow == x) {
    const double typed = nearest_decimal(x, decade, 5);
    if (static_cast<float>(typed) == narrow) return typed;
  }
  return std::bit_cast<double>((bits + last_bits / 2) & ~last_bits);
}

}  // namespace datafs::detail

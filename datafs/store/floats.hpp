// Telling floating-point numbers apart by their bits. These are right in a file that is compiled with `-ffast-math`,
// where `std::isnan` is always false; the linker may even give the library that file's copy of `std::isnan`.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "datafs/base/cxx20.hpp"

namespace datafs::detail {

template <std::floating_point T>
struct FloatBits {
  using Word = std::conditional_t<sizeof(T) == sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;
  static constexpr Word sign = Word{1} << (8 * sizeof(Word) - 1);
  static constexpr Word least_normal = Word{1} << (std::numeric_limits<T>::digits - 1);
  static constexpr Word infinity = sign - least_normal;
  static constexpr Word quiet_nan = infinity | least_normal >> 1;
  // Its payload is the last bit of a float, so it stays through conversions and arithmetic.
  static constexpr Word failed = quiet_nan | least_normal >> (std::numeric_limits<float>::digits - 1);
};

/// All but the sign. They have the order of the magnitudes, with NaN above infinity.
template <std::floating_point T>
constexpr auto magnitude_bits(const T& x) {
  return std::bit_cast<typename FloatBits<T>::Word>(x) & ~FloatBits<T>::sign;
}

template <std::floating_point T>
constexpr bool is_finite(const T& x) {
  return magnitude_bits(x) < FloatBits<T>::infinity;
}

template <std::floating_point T>
constexpr bool is_infinite(const T& x) {
  return magnitude_bits(x) == FloatBits<T>::infinity;
}

/// The NaN of a number that has failed. Any other NaN is a gap, which statistics skip.
template <std::floating_point T>
inline constexpr T failed_number = std::bit_cast<T>(FloatBits<T>::failed);

template <std::floating_point T>
constexpr bool is_failed(const T& x) {
  return magnitude_bits(x) == FloatBits<T>::failed;
}

/// Neither infinite, NaN nor subnormal, so that using it raises no trap and does not depend on flush-to-zero.
template <std::floating_point T>
constexpr bool is_ordinary(const T& x) {
  return is_finite(x) && (magnitude_bits(x) >= FloatBits<T>::least_normal || magnitude_bits(x) == 0);
}

/// Conversions of numbers that are subnormal in either type, or near the largest float. False if it overflows.
bool convert_extreme(const double& from, float& to);
bool convert_extreme(const float& from, double& to);

/// From float to double or back. False if it overflows.
template <std::floating_point To, std::floating_point From>
bool convert_float(const From& from, To& to) {
  constexpr auto least = magnitude_bits(From{std::numeric_limits<float>::min()});
  constexpr auto most = magnitude_bits(From{std::numeric_limits<float>::max()});
  const auto magnitude = magnitude_bits(from);
  if ((magnitude >= least && magnitude <= most) || magnitude == 0) [[likely]] {
    to = static_cast<To>(from);
    return true;
  }
  if (is_finite(from)) return convert_extreme(from, to);
  auto bits = is_infinite(from) ? FloatBits<To>::infinity : FloatBits<To>::quiet_nan;
  if (is_failed(from)) bits = FloatBits<To>::failed;
  if (magnitude != std::bit_cast<typename FloatBits<From>::Word>(from)) bits |= FloatBits<To>::sign;
  to = std::bit_cast<To>(bits);
  return true;
}

}  // namespace datafs::detail

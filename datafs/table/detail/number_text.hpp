// Numbers as text: always the shortest that reads back exactly.
#pragma once

#include <fmt/compile.h>

#include <algorithm>
#include <array>

#include "datafs/store/array.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {

/// All that fit in 64 bits.
inline constexpr auto powers_of_ten = [] {
  std::array<std::uint64_t, 20> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

/// The room that `write_number` needs.
inline constexpr std::size_t longest_number = 64;

/// As `fmt::format_to`, in half the time: plain from 1e-4 to below 1e16, else with an exponent. Not for NaN.
char* write_float(char* out, double x);
char* write_float(char* out, float x);

template <Number T>
char* write_number(char* out, T x) {
  if (is_nan(x)) return std::copy_n("NaN", 3, out);
  if constexpr (Complex<T>) {
    out = write_number(out, x.real());
    if (!std::signbit(x.imag())) *out++ = '+';
    out = write_number(out, x.imag());
    *out++ = 'j';
    return out;
  } else if constexpr (std::is_same_v<T, bool>) {
    return x ? std::copy_n("true", 4, out) : std::copy_n("false", 5, out);
  } else if constexpr (std::is_floating_point_v<T>) {
    return write_float(out, x);
  } else {
    return fmt::format_to(out, FMT_COMPILE("{}"), +x);
  }
}

}  // namespace datafs::detail

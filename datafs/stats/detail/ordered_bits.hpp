// Doubles as unsigned integers that have the same order.
#pragma once

#include <bit>
#include <cstdint>

namespace datafs::detail {

inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

inline std::uint64_t ordered_bits(double x) {
  const auto bits = std::bit_cast<std::int64_t>(x);
  return static_cast<std::uint64_t>(bits) ^ (static_cast<std::uint64_t>(bits >> 63) | sign_bit);
}

inline double from_ordered_bits(std::uint64_t bits) {
  return std::bit_cast<double>((bits & sign_bit) != 0 ? bits ^ sign_bit : ~bits);
}

}  // namespace datafs::detail

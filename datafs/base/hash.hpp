#pragma once

#include <cstdint>

namespace datafs::detail {

/// A step of a 64-bit hash.
inline std::uint64_t mix(std::uint64_t hash, std::uint64_t x) {
  hash = (hash ^ x) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}

}  // namespace datafs::detail

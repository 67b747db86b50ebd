#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace datafs::detail {

/// A 64-bit hash that goes on from `seed`. It is never stored.
inline std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

inline std::uint64_t mix(std::uint64_t hash, std::uint64_t x) { return XXH3_64bits_withSeed(&x, sizeof x, hash); }

}  // namespace datafs::detail

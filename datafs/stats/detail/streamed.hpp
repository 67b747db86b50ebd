#pragma once

#include <cstddef>
#include <span>

namespace datafs::detail {

/// Calls `use` with each position of `x` in turn, and fetches `x` from memory further ahead than the processor would.
template <class T, class Use>
void for_each_streamed(std::span<const T> x, Use use) {
  constexpr std::size_t line = 64 / sizeof(T), ahead = 32 * line;
  std::size_t i = 0;
  for (; i + ahead < x.size(); i += line) {
    __builtin_prefetch(&x[i + ahead]);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < line; ++k) use(i + k);
  }
  for (; i < x.size(); ++i) use(i);
}

}  // namespace datafs::detail

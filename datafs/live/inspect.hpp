// Looking at a tree without reading any value.
#pragma once

#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// From now on, the calling thread waits only so long for an edit guard, and then gets an error.
void limit_guard_waits(std::chrono::seconds limit);
/// Whether any thread is waiting for an edit guard in this store.
bool has_waiters(const Dir& dir);

struct Footprint {
  std::size_t nodes = 0;
  std::size_t bytes = 0;  // of the numbers that are loaded
};

/// Stamps the time of every change below `dir` that has not been seen yet. Holds few values at a time.
Footprint observe(const Dir& dir);

}  // namespace datafs::detail

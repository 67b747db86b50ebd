// The one way in which the library uses several cores.
#pragma once

#include <cstddef>
#include <functional>

namespace datafs::detail {

/// Calls `task(0)` to `task(count - 1)` in any order, and rethrows the exception of the lowest one that failed.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace datafs::detail

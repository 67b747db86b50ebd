#pragma once

#include <cstddef>
#include <functional>

namespace datafs {

/// Caps the threads that large reductions, parsing and compression use; results do not depend on it. 0 restores the
/// default: `DATAFS_THREADS` from the environment, or else the cores that the process may run on.
void set_max_threads(std::size_t threads);
std::size_t max_threads();

namespace detail {

/// Calls `task(0)` to `task(count - 1)` in any order, and rethrows the exception of the lowest one that failed.
/// Threads live only for the call, so that none idles beside a simulation and `fork` stays safe.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace detail
}  // namespace datafs

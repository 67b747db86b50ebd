#pragma once

#include <cstddef>

#include "datafs/base/cxx20.hpp"

namespace datafs {

/// Caps the threads that large reductions, parsing, compression and `vectorize` use; results do not depend on it. 0
/// restores the default: `DATAFS_THREADS` from the environment, or else the cores that the job may use.
///
/// The job's cgroup counts, and `OMP_PROC_BIND` does not lower the default.
void set_max_threads(std::size_t threads);
std::size_t max_threads();

}  // namespace datafs

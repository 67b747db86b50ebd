// How far the job that writes a run has got.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// For each `Log` in a tree, its path and the counters of its latest row, such as "log: block 3, sweep 120".
std::vector<std::string> log_steps(Pinned top);

}  // namespace datafs::detail

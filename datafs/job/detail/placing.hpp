// What `Job::place` does to a rank's directory.
#pragma once

#include "datafs/io/ranks/blocks.hpp"
#include "datafs/job/job.hpp"

namespace datafs::detail {

/// Gives the last rows of a placed series in the earlier stretches.
using EarlierRows = std::function<Array(const Path& series, const BlockBox& box, std::size_t rows)>;

/// Of a `Log`'s stat it also places the aggregates, and fills in the rows that were carried over a restart.
void place_block(const Dir& dir, const Path& path, const Placement& placement, const EarlierRows& earlier);

}  // namespace datafs::detail

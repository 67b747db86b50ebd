#pragma once

#include "datafs/io/journal/large_layout.hpp"

namespace datafs::detail {

/// Reads a large value, or only the pieces that some rows need, and verifies those. `base` is the value as the snapshot
/// has it, if at all. With `maps`, whole values stay in their files.
std::shared_ptr<const Source> large_value(std::shared_ptr<const LargeLayout> layout, Pinned base, RunFiles files,
                                          bool maps);

}  // namespace datafs::detail

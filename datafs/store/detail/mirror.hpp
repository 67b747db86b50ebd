#pragma once

#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// Makes `dir` hold what the loaded tree `content` holds, as one commit, and keeps each node that it can so that
/// handles live on. A value that carries its node's id is left as it is. One that carries its node's `rewritten`,
/// if that is not 0, counts as appended to. Nodes with ids above `newest`, which the caller has not seen, stay.
void update_to(const Dir& dir, const Pinned& content, std::uint64_t newest = ~std::uint64_t{0});

}  // namespace datafs::detail

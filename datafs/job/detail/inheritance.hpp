// What a rank begins with in a new stretch. The rows of series stay in the earlier one.
#pragma once

#include <span>

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// Of a rank's own checkpoint, where the ranks are as many as before: the values that are set, and each `Log` with its
/// open rows.
Pinned own_inheritance(const Pinned& checkpoint);
/// Of all the earlier ranks: the same, as far as it is neither a block nor each rank's own.
Pinned common_inheritance(std::span<const Pinned> checkpoints);
/// The part of that which goes to one rank. What only some ranks had goes only to the ranks of those numbers.
Pinned share_of(Pinned common, int rank);

}  // namespace datafs::detail

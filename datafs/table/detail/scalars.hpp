// What counts as a parameter of a run.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// The scalars at or below `node`, each named as its column. A list among them is one text.
std::vector<Pinned> scalars_in(Pinned node, bool is_json = false);

}  // namespace datafs::detail

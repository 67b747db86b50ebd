// From the trees of all ranks to one.
#pragma once

#include "datafs/io/ranks/shares.hpp"

namespace datafs::detail {

/// It is listed, and the directories in it are lazy.
Pinned joined_directory(const SharedNode& dir);

}  // namespace datafs::detail

#pragma once

#include "datafs/io/files.hpp"

namespace datafs::detail {

/// The directories that `path` is in, the nearest first, up to the top of its snapshot or of a copy of one.
std::vector<Pinned> directories_above(Files& files, std::string path);

}  // namespace datafs::detail

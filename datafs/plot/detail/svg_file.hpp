#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// The picture of a node, as the file `NODE.svg` has it. A mount makes it within the job, so it takes little memory.
std::string svg_file_of(const Pinned& node);

}  // namespace datafs::detail

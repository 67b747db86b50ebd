// Directories of the nodes that a format has made.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// Nested by their names as a table's columns are, in their order. None is read or padded.
Pinned directory_of_columns(std::span<const Pinned> columns);

}  // namespace datafs::detail

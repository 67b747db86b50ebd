// The tar files of Cogent Lab's tensorfs. Each member is a tensor: Go's number for the kind of its elements, its rank
// and its extents, each an int64, and then the elements. Numbers lie as in memory. Each text is an int64 length and its
// bytes.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail {

using TarMembers = std::vector<std::pair<std::string, InputFile>>;

/// Nothing unless every member is such a tensor.
std::optional<Pinned> read_tensorfs(const TarMembers& members);

}  // namespace datafs::detail

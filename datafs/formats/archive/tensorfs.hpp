// The tar files of Cogent Lab's tensorfs. Each member is a tensor: Go's number for the kind of its elements, its rank
// and its extents, each an int64, and then the elements as they lie in memory.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail {

using TarMembers = std::vector<std::pair<std::string, InputFile>>;

/// Nothing unless every member is such a tensor.
std::optional<Pinned> read_tensorfs(const TarMembers& members);

}  // namespace datafs::detail

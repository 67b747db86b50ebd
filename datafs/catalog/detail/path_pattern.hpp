#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// For each field of a pattern such as `T{T}_s{seed}`, a column with a row for each path. It is of numbers if every
/// path has a number there. Throws for a path that does not match.
std::vector<Pinned> fields_of_paths(const std::string& pattern, const std::vector<std::string>& paths);

/// Without the names with which they all begin and end, unless they are all one path. Each keeps at least one.
std::vector<std::string> without_shared_names(std::vector<std::string> paths);

}  // namespace datafs::detail

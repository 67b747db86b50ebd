// Which nodes of a tree make a table.
#pragma once

#include <optional>

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// The rows of the longest series directly in a directory.
std::optional<std::size_t> own_rows(const Pinned& dir);
/// Whether all below a node is series of this many rows, as `sse/mean` is beside `epoch`.
bool is_columns_of(const Pinned& node, std::optional<std::size_t> rows);

}  // namespace datafs::detail

// Merging runs that come in turn, and that together may not fit in memory.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs::detail {

/// The rows of the longest series directly in a directory.
std::optional<std::size_t> own_rows(const Pinned& dir);
/// Whether all below a node is series of this many rows, as `sse/mean` is beside `epoch`.
bool is_columns_of(const Pinned& node, std::optional<std::size_t> rows);

/// `merge` of a tree for each label, which goes into a column `key`. It holds one tree at a time, and may ask for one
/// again.
Pinned merge_in_turn(const std::function<Pinned(std::size_t)>& tree, const Array& labels, const std::string& key);
/// The same for `stack`, which asks for each table once.
Table stack_in_turn(const std::function<Table(std::size_t)>& table, const Array& labels, const std::string& key);

}  // namespace datafs::detail

// The blocks of a text as one table.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

/// The columns of all blocks, matched by name, and then those that tell blocks and stages apart. A column that
/// `wanted` turns down may come as a node of `Kind::none`.
std::vector<Pinned> stack_blocks(const TextContext& context, const Cut& cut, const ColumnFilter& wanted, bool strict);

/// Throws if a table of this size would be nearly all missing, and far larger than its text.
void check_sparseness(std::size_t rows, std::size_t columns, std::size_t text_bytes);

}  // namespace datafs::detail

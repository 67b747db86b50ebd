// Checking and trimming pinned trees.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// Loads the directories of `top`, and drops what `keep`, if given, refuses.
void prune(Pinned& top, const Filter& keep);
/// `node` if it is a directory, else a directory that holds it.
Pinned as_directory(Pinned node);
/// The missing rows of a value, which need not be loaded.
RowMarks gaps_of(const Pinned& value);
/// Whether the metadata `hidden` keeps a node out of tables and plots.
bool is_hidden(const Meta& meta);
/// Throws unless `meta` can be saved: UTF-8 throughout, no key twice, and within the limits.
void check_meta(const Meta& meta);

}  // namespace datafs::detail

// Checking and trimming pinned trees.
#pragma once

#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// The metadata in which a value keeps the changes that were made to it through a mount.
inline constexpr std::string_view history_key = "datafs.changes";

/// As `Dir::status`, without loading a value.
Kind kind_at(const Dir& dir, const Path& path);
/// Loads the directories of `top`, and drops what `keep`, if given, refuses.
void prune(Pinned& top, const Filter& keep);
/// `node` if it is a directory, else a directory that holds it.
Pinned as_directory(Pinned node);
/// The node at `path` in a loaded tree, made as a directory if need be. Null if a value is in the way.
Pinned* node_made_at(Pinned& top, const Path& path);
/// Itself, and those below it that are loaded.
std::size_t count_nodes(const Pinned& node);
/// The missing rows of a value, which need not be loaded.
RowMarks gaps_of(const Pinned& value);
/// Whether the metadata `hidden` keeps a node out of tables and plots.
bool is_hidden(const Meta& meta);
/// Throws unless `meta` can be saved and read again: UTF-8 throughout, no key twice, and not too deep.
void check_meta(const Meta& meta);
/// The same for what a program sets, which must not be too large either.
void check_new_meta(const Meta& meta);
/// Throws unless the children of a listed directory have legal names that differ, also as files.
void check_names(const Pinned& dir);

}  // namespace datafs::detail

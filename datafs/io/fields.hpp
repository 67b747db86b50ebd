// Fields on a grid, for `.vti` and `.pvd` files. docs/formats.md has the rules.
#pragma once

#include "datafs/io/files.hpp"

namespace datafs {

/// Whether a file of this name holds fields, and so needs what these functions give.
bool holds_fields(std::string_view file_name);

/// A value or a directory as a directory that has all that it takes from those above it: `spacing` and `origin`, and
/// the counters and times of its rows.
Pinned open_fields(Files& files, const std::string& path);
/// The same of a store, at one instant.
Pinned pin_fields(const Dir& dir, const Path& path = {});

/// Of a series of fields, that row, or else the last. Fields that are no series stay as they are.
Pinned row_of_fields(Pinned fields, std::optional<std::size_t> row = {});

}  // namespace datafs

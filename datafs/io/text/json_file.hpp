// JSON and JSON Lines as directories. docs/text.md has the rules.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail {

/// One document, or objects one after the other.
Pinned read_json(const InputFile& file);
/// An object on each line.
Pinned read_json_lines(const InputFile& file);
/// Whether a file starts with an object, or with an array of them.
bool starts_as_json(std::string_view start);

}  // namespace datafs::detail

// Files and folders whose names do not say what they are.
#pragma once

#include "datafs/io/disk/input.hpp"
#include "datafs/io/format.hpp"

namespace datafs::detail {

/// What no format recognises is taken for delimited text.
const Format& format_by_content(const File& file);

/// The folder as one table, if the files in and below it are of a format that reads them together, and none is other
/// data.
std::optional<Pinned> read_together(const Folder& folder, const Import& import);
/// The same for a directory in an archive, which it lists as far as it must.
std::optional<Pinned> read_together(Pinned& dir, const std::string& label, const Import& import);

}  // namespace datafs::detail

// Which files or folders are runs. docs/plots.md has the rules.
#pragma once

#include "datafs/io/files.hpp"

namespace datafs {

/// The runs in and below a folder on disk, relative to it. None for any other path.
std::vector<std::string> find_runs(Files& files, const std::string& folder);

}  // namespace datafs

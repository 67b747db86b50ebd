// Which files or folders are runs. docs/plots.md has the rules.
#pragma once

#include "datafs/io/files.hpp"

namespace datafs {

/// Whether a file of this name is one table, and so may be a run or the log of one.
bool is_table_file(const std::string& name);

/// The runs in and below a folder on disk, relative to it. None for any other path.
std::vector<std::string> find_runs(Files& files, const std::string& folder);

}  // namespace datafs

// Telling a table's runs apart.
#pragma once

#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {

/// The columns whose role tells one series of rows from another: runs, their parts and their parameters. Those that
/// cannot differ between rows are left out. `run_keys` tells which of them are no independent runs.
std::vector<std::string> run_columns(const Table& table, const RoleOptions& options = {});

}  // namespace datafs::detail

// The steps of `carry_forward`.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs::detail {

/// The row of each run that has its highest `key`. Throws if a run has a key twice.
Table last_rows_of_runs(const Table& table, const std::string& key, const std::vector<std::string>& runs);
/// Each of those rows again, at each of `steps` that comes after its own.
Table carried_rows(const Table& last_rows, const std::string& key, const Array& steps);

}  // namespace datafs::detail

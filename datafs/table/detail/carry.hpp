// The steps of `carry_forward`, along one key or several, of which the first counts most.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs::detail {

/// A row for each run: its highest keys, and the last value of each other column. Throws if a run has its keys twice.
Table last_rows_of_runs(const Table& table, const std::vector<std::string>& keys, const std::vector<std::string>& runs);
/// Each of those rows again, at each row of `steps` that comes after its own. The columns of `steps` are the keys.
Table carried_rows(const Table& last_rows, const Table& steps);
/// Leaves each column only in the rows whose `keys` are those of a step at which some run has a value of it. `counts`
/// has the keys, and `NAME/count` of the columns that this concerns.
Table only_where_measured(Table carried, const Table& counts, const std::vector<std::string>& keys);

}  // namespace datafs::detail

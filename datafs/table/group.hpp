#pragma once

#include "datafs/stats/reducer.hpp"
#include "datafs/table/table.hpp"

namespace datafs {

struct GroupOptions {
  /// The key columns. With none, the whole table is one group.
  std::vector<std::string> by;
  std::vector<Reducer> reducers = default_reducers();
  /// As for `Table::select`. By default, every column but the keys to which all the reducers apply.
  std::vector<std::string> columns;
  /// The columns that tell runs apart besides `source`, for `tau` and its kin. By default `run`, `seed`, `chain`,
  /// `replica` and `walker`, where the table has them.
  std::vector<std::string> runs;
  /// Told of results that are in doubt, such as the `mcse` of too short a series. By default that goes to stderr.
  std::function<void(const std::string&)> warn;
  /// The column that weighs the rows, if any.
  std::string weight;
};

/// A row for each group, in order of first appearance: the keys, then `x/mean`, `x/sd`, …. Rows whose key is missing
/// form a group too.
Table group(const Table& table, const GroupOptions& options);

/// count, mean, sd, sem, min, median, max and err.
const std::vector<Reducer>& describe_reducers();

/// A row for each column, or each element of its cell: `name`, then the statistics. `columns` is as in `group`.
Table describe(const Table& table, const std::vector<Reducer>& reducers = describe_reducers(),
               const std::vector<std::string>& columns = {});

/// Writes `group(table(from), options)` into `to` as one commit, replacing values of the same names.
void aggregate(const Dir& from, const Dir& to, const GroupOptions& options);

}  // namespace datafs

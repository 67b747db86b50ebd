// Expressions over columns that are not a table yet.
#pragma once

#include "datafs/stats/detail/warnings.hpp"
#include "datafs/table/detail/formula.hpp"
#include "datafs/table/detail/steps.hpp"

namespace datafs::detail {

/// How an expression finds its columns.
struct Scope {
  /// Throws if there is no such column.
  std::function<Array(const std::string&)> column;
  /// The columns that tell runs apart.
  std::vector<std::string> runs;
  /// Gets the caveats of reducers, if it is given.
  Warnings* warnings = nullptr;
  /// If given, it may give a step's value in place of computing it.
  std::function<std::optional<Array>(std::size_t step)> known;
  /// The column that weighs the rows in reducers, if any.
  std::string weight;
  /// If runs have parts, `mcse` and its kin go by these in place of `runs`.
  RunKeys of_parts;
  /// If given, it finds the marks of columns, so that reducers take the rows of a step together.
  std::function<std::optional<Array>(const std::string&)> mark;
};

/// The columns of `table`, which must outlive it.
Scope scope_of(const Table& table, std::vector<std::string> runs);
/// The value of one step, by default the last. Columns shorter than the longest are missing from their end on.
Array evaluate(const Scope& scope, const Formula& formula, std::optional<std::size_t> top = {});
/// Throws unless the value of a condition is a scalar or a column of bools. Missing rows hold false.
View<bool> checked_truth(const Array& truth, std::string_view condition);
/// The rows of `table` that `truth` keeps.
Table rows_where(const Table& table, const Array& truth, std::string_view condition);

}  // namespace datafs::detail

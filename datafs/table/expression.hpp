#pragma once

#include "datafs/table/table.hpp"

namespace datafs {

/// Evaluates arithmetic, comparisons and logic over whole columns, such as `sse/mean < 0.1 and mode == "test"`;
/// docs/shell.md has the language. Gives a scalar, or a row for each row of `table`.
Array evaluate(const Table& table, std::string_view expression);

/// The rows for which `condition` is true, and so not those where it is missing.
Table where(const Table& table, std::string_view condition);

namespace detail {

/// How an expression finds its columns.
struct Scope {
  std::function<bool(const std::string&)> has;
  /// Throws if there is no such column.
  std::function<Array(const std::string&)> column;
};

/// Columns shorter than the longest are missing from their end on.
Array evaluate(const Scope& scope, std::string_view expression);
/// The rows of `table` that `truth` keeps.
Table rows_where(const Table& table, const Array& truth, std::string_view condition);

}  // namespace detail
}  // namespace datafs

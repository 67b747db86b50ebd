// Expressions over columns that are not a table yet.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs::detail {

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

}  // namespace datafs::detail

#pragma once

#include "datafs/table/table.hpp"

namespace datafs {

/// Evaluates arithmetic, comparisons and logic over whole columns, such as `sse/mean < 0.1 and mode == "test"`;
/// docs/shell.md has the language. Gives a scalar, or a row for each row of `table`.
Array evaluate(const Table& table, std::string_view expression);

/// The rows for which `condition` is true, and so not those where it is missing.
Table where(const Table& table, std::string_view condition);

}  // namespace datafs

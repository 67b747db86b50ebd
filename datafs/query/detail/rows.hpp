#pragma once

#include "datafs/query/query.hpp"

namespace datafs::detail {

/// What some rows of each path add to `query_table`. Not for a query with a burn-in.
Table table_of_rows(Files& files, const Query& query, RowRange rows);

}  // namespace datafs::detail

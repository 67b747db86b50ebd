#pragma once

#include "datafs/query/query.hpp"

namespace datafs::detail {

/// What some rows of each path add to `query_table`. Not for a query with a burn-in.
Table table_of_rows(Files& files, const Query& query, RowRange rows);
/// As `query_table`, with the other columns that the scan has kept, such as that which numbers the frames.
Table rows_with_their_keys(Files& files, const Query& query);

}  // namespace datafs::detail

#pragma once

#include "datafs/query/query.hpp"

namespace datafs::detail {

/// `query_stats` without keys, unsorted: a row for each column.
Table describe_columns(Files& files, const Query& query, const StatsQuery& stats);

}  // namespace datafs::detail

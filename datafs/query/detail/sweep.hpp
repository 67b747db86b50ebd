#pragma once

#include "datafs/query/detail/scan.hpp"

namespace datafs::detail {

/// `query_stats` with `over` or `derive`, unsorted. With `derive` alone, `stats.reducers` may be empty.
Table sweep_stats(Files& files, const Query& query, const StatsQuery& stats);

}  // namespace datafs::detail

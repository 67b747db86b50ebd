#pragma once

#include "datafs/query/query.hpp"

namespace datafs::detail {

/// `query_stats` of one directory about which nothing else is asked, which may be a whole folder of files. It holds
/// one value at a time. Nothing for any other query.
std::optional<Table> describe_tree(Files& files, const Query& query, const StatsQuery& stats);

}  // namespace datafs::detail

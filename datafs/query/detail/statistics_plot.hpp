#pragma once

#include "datafs/query/query.hpp"

namespace datafs::detail {

/// `query_plot` with `over`, `derive` or `carry`, which draws what `query_stats` gives.
Plot plot_of_statistics(Files& files, const Query& query, const PlotOptions& options, const StatsQuery& stats,
                        const std::vector<std::string>& conditions);

}  // namespace datafs::detail

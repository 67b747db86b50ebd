#pragma once

#include "datafs/query/detail/plot_scanner.hpp"

namespace datafs::detail {

/// `query_plot` with `over`, `derive` or `carry`, which draws what `query_stats` gives.
Plot plot_of_statistics(Files& files, const PlotPaths& all, const PlotPaths& drawn, const PlotOptions& options,
                        const StatsQuery& stats);

}  // namespace datafs::detail

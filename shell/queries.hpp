// From a command's options to what the library is asked. The browser's requests have the same options.
#pragma once

#include "datafs/plot/plot.hpp"
#include "datafs/query/query.hpp"
#include "shell/command.hpp"

namespace datafs::shell {

/// Of the operands, with a progress bar.
Query query_of(const Call& call);
Query query_of(const Call& call, std::vector<std::string> paths);
StatsQuery stats_query_of(const Call& call);

/// What `--format` asks for, if it is given.
std::optional<TextFormat> format_of(const Call& call);

PlotOptions plot_options_of(const Call& call);
/// `query` for a plot, which needs the hints of directories, and keys besides the columns that it draws.
Query for_plot(Query query);

}  // namespace datafs::shell

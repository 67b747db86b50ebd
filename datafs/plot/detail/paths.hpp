// Paths: lines that join the rows of each run in their order, wherever x goes.
#pragma once

#include "datafs/plot/detail/traces.hpp"

namespace datafs::detail {

/// As `trace`, but gives paths if they are asked for, or if no kind is and x swings to and fro as an orbit's does.
Traces trace_lines_or_paths(const PlotRows& rows, const Selection& selection, const PlotOptions& options);

}  // namespace datafs::detail

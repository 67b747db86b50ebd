// Runs whose steps differ are interpolated onto common ones before they are averaged.
#pragma once

#include "datafs/plot/detail/rows.hpp"

namespace datafs::detail {

/// The runs of each series, at the values of x that any of them has, or at as many of those as a run has rows. It reads
/// the rows once to find those, and then holds one path at a time. `rows` and `roles` must outlive the result.
PlotRows on_common_steps(const PlotRows& rows, const Roles& roles);

}  // namespace datafs::detail

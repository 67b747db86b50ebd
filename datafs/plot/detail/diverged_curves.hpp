// Keeping a run that has diverged from squashing the others.
#pragma once

#include "datafs/plot/plot.hpp"

namespace datafs::detail {

/// Fixes each open end of a y axis that a diverged curve would carry far from the other curves. The marks of that curve
/// move to the edge, and the note says that it goes beyond.
void cut_off_diverged_curves(Panel& panel);

}  // namespace datafs::detail

#pragma once

namespace datafs::detail {

/// The number that stands for all those that differ from `x` only by rounding: 0.3 for 0.1 + 0.2, and 0.1 for the
/// float32 that is nearest to that. docs/shell.md has the limits.
double without_rounding(double x);

}  // namespace datafs::detail

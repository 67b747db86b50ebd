#pragma once

namespace datafs::detail {

/// The number that stands for all those that differ from `x` only by rounding: 0.3 for 0.1 + 0.2, and 0.1 for the
/// float32 that is nearest to that. It allows 1 in 10^11 of a number of seven digits, the float32 of a number of five,
/// and otherwise the last 8 bits. Numbers that differ by more than 1e-7 stay apart, unless one is such a float32.
double without_rounding(double x);

}  // namespace datafs::detail

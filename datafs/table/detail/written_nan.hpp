// Telling a run that has diverged in delimited text, where every NaN is a gap.
#pragma once

#include <bit>
#include <cstdint>

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// The gap that `nan` or `-nan` is read as. That is how C and Python print a number, and not how they leave one out.
inline constexpr double written_nan = std::bit_cast<double>(FloatBits<double>::quiet_nan | 1);

constexpr bool is_written_nan(const double& x) { return magnitude_bits(x) == magnitude_bits(written_nan); }

/// For the last value of a run: each `written_nan` has failed, unless a number follows one, so that they stand for
/// gaps.
Array with_failed_end(const Array& column);

}  // namespace datafs::detail

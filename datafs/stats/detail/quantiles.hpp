// Exact quantiles, as numpy's default.
#pragma once

#include <functional>

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// Of numbers that are all present, which it reorders. NaN if there are none.
double quantile_in_place(std::span<double> values, double fraction);

/// Each value lies at the middle of its weight, with the least at 0 and the greatest at 1. So equal weights change
/// nothing.
double weighted_quantile(std::span<const double> values, std::span<const double> weights, double fraction);

/// Of `count` pieces of real numbers, holding only a few of them. It reads each two or three times, from any thread.
double quantile_of_pieces(std::size_t count, const std::function<Array(std::size_t)>& piece, double fraction);

}  // namespace datafs::detail

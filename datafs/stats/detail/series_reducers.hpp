#pragma once

#include "datafs/stats/detail/sample.hpp"

namespace datafs::detail {

/// The reducers `err`, `ess`, `mcse` and `burn_in`.
double error_of_mean(Sample& s);
double weighted_error(Sample& s);
double effective_size(Sample& s);
double correlated_error(Sample& s);
double weighted_correlated_error(Sample& s);
Item burn_in_rows(Sample& s);

/// How many times as long as its `tau` a series should be.
inline constexpr double least_taus = 50;
extern const Caveat too_short_for_tau;
extern const Caveat never_settles;

}  // namespace datafs::detail

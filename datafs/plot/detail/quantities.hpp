// What names and units say about whether two columns measure the same thing.
#pragma once

#include "datafs/plot/detail/selection.hpp"

namespace datafs::detail {

/// What is left of its label without the words that only say which part or which statistic of a quantity it is. So
/// `train/loss` and `val_loss` have the same, as do `v[0]` and `v[1]`, and `E/min` and `E/max`.
Names quantity_of(const Plotted& column);

/// Whether they have one unit, or have none and are elements of one tensor or named as `px` and `py` are.
bool are_of_one_space(const Plotted& a, const Plotted& b);

}  // namespace datafs::detail

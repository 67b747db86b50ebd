// For a copy whose logs cannot keep their record of the parameters, as in a merge of runs.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// `run`, in which each parameter that was not the same for all the rows of a `Log` is a column of that log's levels,
/// such as `params/T`. The parameter itself is then missing, so that no row can be filed under its last value.
Pinned with_changed_parameters_as_columns(Pinned run);

}  // namespace datafs::detail

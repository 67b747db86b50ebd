#pragma once

#include "datafs/query/detail/compared_runs.hpp"

namespace datafs::detail {

/// `Comparison::shares`.
Table shares_of_parameters(const ComparedRuns& runs);

}  // namespace datafs::detail

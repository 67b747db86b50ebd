// Where a fit may start, if nobody has said.
#pragma once

#include <span>
#include <vector>

#include "datafs/table/table.hpp"

namespace datafs::detail {

/// Sets of parameters of the sizes that the data suggest: heights like `y`, and places, widths and rates like those of
/// the columns of `inputs`. The first `given` parameters are always those of `start`. Equal data give equal sets.
std::vector<std::vector<double>> starts_to_try(const Table& inputs, std::span<const double> y,
                                               const std::vector<double>& start, std::size_t given);

}  // namespace datafs::detail

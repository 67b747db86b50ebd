// The cells of the table of runs.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// `value`, with the name and the unit of `column`.
Pinned in_row_of_run(const Pinned& column, const Array& value);
/// Whether any row is unlike the first.
bool differs(const Array& column);

}  // namespace datafs::detail

// Text has one NaN for both a gap and a failed number, so an edit must get the difference from the rows that it
// replaces.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs::detail {

/// `written`, in which each NaN has failed if it stands for a failed number of `stored`.
Table with_failed_numbers_of(const Table& stored, Table written);

}  // namespace datafs::detail

// A value of a frame, such as its energy, stands in the row of each atom. It must count once.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// The column that numbers the frames of a value that `is_per_frame`. Empty if there is one frame.
std::string frames_of(const Pinned& value);
/// The column, missing in all but the first row that each frame has in each group of `keys`.
Array once_per_frame(const Table& table, const std::string& column, Names keys);

}  // namespace datafs::detail

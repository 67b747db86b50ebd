// A value of a frame, such as its energy, stands in the row of each atom. It must count once.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// The column that numbers the frames of a value that `is_per_frame`. Empty if there is one frame.
std::string frames_of(const Pinned& value);
/// The column, missing in all but the first row that each frame has in each group of `keys`.
Array once_per_frame(const Table& table, const std::string& column, Names keys);
/// Whether the column is such a value, or numbers the frames of one.
bool is_of_frames(const Table& table, const std::string& column);
/// The columns that number the frames of `columns`. Nothing if none of those is a value of frames.
std::optional<Names> columns_of_frames(const Table& table, const Names& columns);
/// With `once_per_frame` for those of `columns` that are values of frames, and no keys.
Table with_frames_counted_once(Table table, const Names& columns, const Names& keys);
/// If all the columns are `is_of_frames`, only the first row of each frame. Otherwise all the rows.
Table frames_as_rows(const Table& table, const Names& columns);

}  // namespace datafs::detail

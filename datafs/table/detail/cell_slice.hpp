#pragma once

#include <optional>

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// `3`, `-1`, `:` or `2:5`, as in numpy.
struct Subscript {
  std::int64_t begin = 0;
  std::optional<std::int64_t> end;
  bool is_range = false;
};

/// Part of each row's cell. There is a subscript for each dimension of the cell.
Array slice_cells(const Array& column, std::span<const Subscript> subscripts);

}  // namespace datafs::detail

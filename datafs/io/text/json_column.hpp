// JSON values, one for each row, becoming an array.
#pragma once

#include <span>

#include "datafs/store/array.hpp"

namespace datafs::detail {

struct JsonColumn {
  Array array;
  /// If the values are not of one kind, so that they are kept as text: the first that differs.
  std::string_view odd;
};

/// Each of `cells` is the text of a value, or empty if the row lacks it. Arrays of one shape make a tensor.
JsonColumn json_column(std::span<const std::string_view> cells);
/// The same in this shape, unless no one type holds them.
std::optional<Array> json_tensor(std::span<const std::string_view> elements, Shape shape);

}  // namespace datafs::detail

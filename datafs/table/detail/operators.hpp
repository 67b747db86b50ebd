// What expressions do to whole columns. A scalar meets every row, a plain column every element of a tensor's row,
// and what is missing stays missing.
#pragma once

#include "datafs/store/convert.hpp"

namespace datafs::detail {

/// An operator or function of the table in operators.cpp, or else a reducer, which takes all the elements together.
Array apply_function(const std::string& name, std::span<const Array> arguments);
/// One element of each row's cell.
Array element_at(const Array& column, const Shape& index);

}  // namespace datafs::detail

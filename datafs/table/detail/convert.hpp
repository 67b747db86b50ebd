#pragma once

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// As `Array::astype`, but nothing in place of an error, and also if an integer would be rounded.
std::optional<Array> converted_exactly(const Array& array, DType dtype);

}  // namespace datafs::detail

// Single elements as text.
#pragma once

#include "datafs/store/array.hpp"

namespace datafs {

/// Element `i`, as the shortest text that reads back exactly. A missing number is "NaN", and missing text is empty.
std::string element_text(const Array& array, std::size_t i);
/// `act[0,1]` for an element of a tensor cell; the name itself for a plain column.
std::string element_name(std::string_view name, const Shape& cell, std::size_t element);

}  // namespace datafs

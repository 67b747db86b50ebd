// What expressions do to whole columns. A scalar meets every row, a plain column every element of a tensor's row,
// and what is missing stays missing.
#pragma once

#include <functional>

#include "datafs/store/convert.hpp"

namespace datafs::detail {

/// Whether `name(x)` means a reducer. A function of that name wins over a program's own reducer.
bool calls_a_reducer(const std::string& name);
/// Throws unless the table in operators.cpp has this operator or function.
void check_function(const std::string& name, std::size_t arguments);
Array apply_function(const std::string& name, std::span<const Array> arguments);
/// Runs `work`, whose errors then name the function.
Array in_function(std::string_view name, const std::function<Array()>& work);

}  // namespace datafs::detail

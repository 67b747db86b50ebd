// What names suggest about a table's series. They may cause a refusal, but never change a number. The lists are in
// conventions.cpp.
#pragma once

#include <string_view>

namespace datafs::detail {

/// Of a column that rows are followed along: a clock, or `t`.
bool suggests_a_time(std::string_view name);
/// Of a text that says whether a row is of training, validation or test, such as `split`.
bool suggests_a_split(std::string_view name);
/// Of a column that counts the rows within a step, such as `batch`.
bool suggests_an_inner_counter(std::string_view name);

}  // namespace datafs::detail

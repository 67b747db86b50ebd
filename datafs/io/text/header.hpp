// From the fields of a header to columns.
#pragma once

#include "datafs/io/text/emer.hpp"

namespace datafs::detail {

/// The names in comment lines: GROMACS legends, or the last comment line if it has `width` fields. Else none.
std::vector<std::string> names_in_comments(const std::vector<std::string>& lines, char separator, std::size_t width);

/// One column for each name, except that `act[0,0]`, `act[0,1]`, … make one tensor if they are complete and in order.
std::vector<TextColumn> columns_named(const std::vector<std::string>& names);

/// Names the unnamed by position, `column3`, and tells the repeated apart, `x.1`.
void make_names_distinct(std::vector<TextColumn>& columns);

}  // namespace datafs::detail

// From the fields of a header to columns.
#pragma once

#include "datafs/io/text/emer.hpp"

namespace datafs::detail {

/// The names in a line, which may be a comment, if it has `width` of them. Else none. Where spaces separate fields, a
/// unit in brackets belongs to the name before it, and so does a word after one space if others follow several.
std::vector<std::string> names_in(std::string_view line, char separator, std::size_t width);
/// Whether these words are more likely a message, such as `WARNING: bond broken`.
bool is_sentence(const std::vector<std::string>& words);
/// From GROMACS's lines such as `@ xaxis label "Time (ps)"` and `@ s0 legend "Potential"`. None if there are none.
std::vector<std::string> legend_names(const std::vector<std::string>& lines, std::size_t width);

/// One column for each name, except that `act[0,0]`, `act[0,1]`, … make one tensor if they are complete and in order.
std::vector<TextColumn> columns_named(const std::vector<std::string>& names);

/// Names the unnamed by position, `column3`, and tells the repeated apart, `x.1`.
void make_names_distinct(std::vector<TextColumn>& columns);

}  // namespace datafs::detail

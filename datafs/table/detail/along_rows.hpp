// The functions of expressions that look at other rows of the same run.
#pragma once

#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {

/// Whether it is one of them, such as `diff` or `cumsum`, with as many arguments as that takes.
bool goes_along_rows(std::string_view name, std::size_t arguments);
/// `order` is of the longest argument's rows.
Array apply_along_rows(std::string_view name, std::span<const Array> arguments, const GroupedRows& order);
/// Whether it stands for its last value where one value of a run is wanted.
inline bool has_total(std::string_view name) { return name == "integral"; }
/// That value. Throws if `order` has several series.
Array total_of_run(std::string_view name, std::span<const Array> arguments, const GroupedRows& order);

}  // namespace datafs::detail

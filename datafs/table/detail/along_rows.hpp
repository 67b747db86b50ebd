// The functions of expressions that look at earlier rows of the same run.
#pragma once

#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {

/// Whether it is `diff`, `cumsum` or `rolling_mean`, with as many arguments as that takes.
bool goes_along_rows(std::string_view name, std::size_t arguments);
/// `order` is of the first argument's rows.
Array apply_along_rows(std::string_view name, std::span<const Array> arguments, const GroupedRows& order);

}  // namespace datafs::detail

// Picking columns by name.
#pragma once

#include <string>
#include <vector>

namespace datafs::detail {

/// The positions in `columns` that `wanted` asks for, each once. An exact name wins over a directory or a glob.
std::vector<std::size_t> select_columns(const std::vector<std::string>& columns,
                                        const std::vector<std::string>& wanted);
/// Whether `wanted` is `column`, a directory that holds it, or a glob that matches it.
bool selects(const std::string& wanted, const std::string& column);
[[noreturn]] void fail_no_column(std::string_view name, const std::vector<std::string>& columns);

}  // namespace datafs::detail

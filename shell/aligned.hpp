// Tables for people to read.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs::shell {

/// Element `i` with about six digits. A large number keeps those before its point, since it may be a time or a count.
std::string short_text(const Array& array, std::size_t i);

/// As `print_table` says.
void print_aligned(const Table& table, bool full);

}  // namespace datafs::shell

#pragma once

#include "datafs/table/table.hpp"

namespace datafs::detail {

/// Which rows have equal keys. Groups are numbered in order of first appearance.
struct Groups {
  View<std::uint32_t> of_row;
  std::vector<std::size_t> first_rows;
};

Groups find_groups(const Table& table, const std::vector<std::string>& keys);

/// The rows of each group in turn, and where each group lies among them.
struct GroupedRows {
  std::vector<std::size_t> rows;
  std::vector<RowRange> ranges;
};

GroupedRows order_by_group(const Groups& groups);

}  // namespace datafs::detail

#pragma once

#include "datafs/stats/detail/moments.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// Which rows have equal keys. Groups are numbered in order of first appearance.
struct Groups {
  std::size_t rows = 0;
  GroupOfRows of_rows;
  std::vector<std::size_t> first_rows;

  /// The group of every row.
  std::vector<std::uint32_t> all() const;
  /// Whether the rows of each group lie together.
  bool is_sorted() const;
};

Groups find_groups(const Table& table, const std::vector<std::string>& keys);
/// Such as "T = 2.5, L = 16".
std::string keys_text(const Table& table, const std::vector<std::string>& keys, std::size_t row);

/// The rows of each group in turn, and where each group lies among them.
struct GroupedRows {
  std::vector<std::size_t> rows;
  std::vector<RowRange> ranges;
};

GroupedRows order_by_group(const Groups& groups);

/// A column's numbers in that order.
struct GroupedNumbers {
  Array numbers;
  std::vector<RowRange> ranges;
};

/// Much quicker than taking the rows of `order_by_group`. Only for a plain column of numbers without missing rows.
std::optional<GroupedNumbers> deal_by_group(const Array& column, const Groups& groups);

}  // namespace datafs::detail

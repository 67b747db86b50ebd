// Which rows of one table belong together.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs::detail {

/// Which rows have equal keys. Groups are numbered in order of first appearance.
struct Groups {
  std::size_t rows = 0;
  std::vector<std::size_t> first_rows;
  /// The group of each row. It may be empty if there is one group.
  std::vector<std::uint32_t> of_row;

  /// The group of each row in any case.
  std::vector<std::uint32_t> all() const { return of_row.empty() ? std::vector<std::uint32_t>(rows) : of_row; }
};

/// The named columns, of which a constant stays a scalar. Throws for one that cannot be a key.
std::vector<Array> key_columns(const Table& table, const std::vector<std::string>& keys);
Groups find_groups(std::span<const Array> keys, std::size_t rows);
Groups find_groups(const Table& table, const std::vector<std::string>& keys);
/// Such as "T = 2.5, L = 16".
std::string keys_text(const Table& table, const std::vector<std::string>& keys, std::size_t row);

/// The rows of each group in turn, and where each group lies among them.
struct GroupedRows {
  /// `rows_by_group` leaves it empty if they are in that order already.
  std::vector<std::size_t> rows;
  std::vector<RowRange> ranges;

  Array arranged(const Array& column) const { return rows.empty() ? column : column.take(rows); }
  /// The table's row that comes at `position`.
  std::size_t row_at(std::size_t position) const { return rows.empty() ? position : rows[position]; }
};
GroupedRows order_by_group(std::span<const std::uint32_t> group_of_row, std::size_t groups);
inline GroupedRows order_by_group(const Groups& groups) {
  return order_by_group(groups.all(), groups.first_rows.size());
}
/// It holds nothing for each row unless the groups take turns.
GroupedRows rows_by_group(const Table& table, const std::vector<std::string>& keys);

}  // namespace datafs::detail

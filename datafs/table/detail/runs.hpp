// Telling a table's runs apart.
#pragma once

#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {

/// Those of `names` that tell runs apart: the sources, and `asked` or else those that are usual, such as `seed`.
std::vector<std::string> run_columns(const std::vector<std::string>& names, const std::vector<std::string>& asked);
/// The same of a table, without those that cannot differ between rows or cannot be keys.
std::vector<std::string> run_columns(const Table& table, const std::vector<std::string>& asked);

/// The rows in order of group and, within each, of run.
struct RunOrder {
  /// `rows` is empty if they are in that order already.
  GroupedRows groups;
  /// Where each run begins in that order.
  std::vector<std::size_t> run_starts;

  Array arranged(const Array& column) const { return groups.rows.empty() ? column : column.take(groups.rows); }
  /// The table's row that comes at `position`.
  std::size_t row_at(std::size_t position) const { return groups.rows.empty() ? position : groups.rows[position]; }
  /// Where each run lies in that order.
  std::vector<RowRange> runs() const;
};

RunOrder order_by_run(const Table& table, const Groups& groups, const std::vector<std::string>& run_keys);

}  // namespace datafs::detail

// Sorting is stable, and puts what is missing last.
#pragma once

#include <atomic>
#include <cmath>

#include "datafs/table/table.hpp"

namespace datafs::detail {

/// The table's rows in that order.
std::vector<std::size_t> sort_order(const Table& table, const std::vector<SortKey>& keys);

/// `Table::sort` of a table that may not fit in memory, and that is cheap to read in slices.
Table sorted_in_parts(const Table& table, const std::vector<SortKey>& keys);

/// The first or the last rows of a sorted table whose rows come in batches.
class TopRows {
 public:
  TopRows(std::vector<SortKey> keys, std::size_t rows, bool from_end);

  /// On any thread: the rows that may be among them. It reads the other columns only if there are any.
  Table prepare(const Table& batch) const;
  /// In the order of the rows.
  void merge(const Table& candidates);
  Table finish();

 private:
  std::optional<View<double>> first_key(const Table& table) const;
  std::vector<std::size_t> rows_within_bound(const View<double>& key) const;
  double score(double key) const;
  Table best_of(const Table& table) const;

  std::vector<SortKey> keys_;
  std::size_t rows_;
  bool from_end_;
  /// The best so far, and then those that have yet to be sorted among them.
  std::vector<Table> kept_ = {Table()};
  std::size_t unsorted_ = 0;
  /// No row whose first key has a higher score can be among them.
  std::atomic<double> bound_ = HUGE_VAL;
};

}  // namespace datafs::detail

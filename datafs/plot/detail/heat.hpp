// What the heat maps of tensors, tables and histograms share.
#pragma once

#include "datafs/plot/detail/selection.hpp"

namespace datafs::detail {

/// Calls `each(row, values)` with the numbers of each row, from all the columns in turn.
void each_row(const Table& table, const Names& columns,
              const std::function<void(std::size_t, const std::vector<double>&)>& each);

/// How many rows of `width` cells are kept as one, so that a picture of that resolution needs little memory.
std::size_t rows_per_block(std::size_t rows, std::size_t width, std::size_t resolution);
/// A cell that stands for several keeps the one that has failed, or else is furthest from 0.
inline void keep_extreme(double& cell, double value) {
  if (is_gap(cell) || is_failed(value) || std::abs(value) > std::abs(cell)) cell = value;
}
std::string note_on_failed_cells(std::size_t count);

/// Where the rows of a table lie along a counter.
struct RowPlaces {
  /// Along the innermost counter that never goes back. Rows that share a value of it are spread up to the next.
  /// Without such a counter, `counter` and `places` are empty.
  RowPlaces(const Table& table, const Roles& roles);
  /// For cells of so many rows each, which reach halfway to their neighbours.
  CellPlaces cells(std::size_t block) const;
  /// Of a table that is too long to be kept whole, keeps only the rows within the fixed ends of `ends`, and one more
  /// on each side. If they had no places, they get their numbers.
  void narrow(Table& table, std::size_t width, const Axis& ends, std::size_t resolution);

  std::string counter;
  Axis axis = {.label = "row"};
  std::vector<double> places;
};

/// The column with the edges for the counts in `name`, as `Run.log` keeps a `numpy.histogram`, or nothing.
std::string column_of_edges(const Table& table, const std::string& name);
/// A panel for each run, with its counter along x and the edges up y.
std::vector<Panel> histograms_over_time(const Table& table, const std::string& name, const Roles& roles,
                                        const PlotOptions& options);

}  // namespace datafs::detail

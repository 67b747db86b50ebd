// What the values of a directory are on a grid: fields, series of fields, or data beside them.
#pragma once

#include "datafs/model/detail/grid.hpp"

namespace datafs::detail {

/// One field, with its dimensions settled.
struct GridField {
  Pinned value;
  /// Of its points, outermost first.
  Shape extent;
  std::size_t components = 1;
  bool has_components_first = false;
};

/// What one `.vti` holds: at least one field, all on one grid, and the values beside them.
struct Image {
  std::vector<GridField> fields;
  std::vector<Pinned> others;

  /// A directory of which `FieldSeries` makes this image again.
  Pinned to_directory() const;
};

class FieldSeries {
 public:
  /// `wants_rows` says that a first dimension counts rows, unless the metadata says otherwise. Throws, with the way to
  /// ask, for dimensions whose meaning is open.
  FieldSeries(Pinned node, bool wants_rows);

  /// Nothing if no field is a series.
  std::optional<std::size_t> rows() const { return rows_; }
  /// The fields that are no series are in every row.
  Image image(std::size_t row) const;
  /// The only one. Throws if there are several.
  Image image() const;
  /// For each row its time, else its step, else its number. They rise.
  Array times() const;
  /// Reads once what cannot be read a row at a time.
  void load_for_all_rows();

 private:
  void add(Pinned value, bool wants_rows);
  void check_one_grid() const;
  void count_rows();

  std::vector<Pinned> counters_;
  std::vector<GridField> series_;
  Image fixed_;
  std::vector<Pinned> columns_;  // other values that have a row for each of the series'
  std::optional<std::size_t> rows_;
};

/// `node` as `open_fields` gives it. `above` has the directories that it is in, the nearest first.
Pinned with_surroundings(Pinned node, std::vector<Pinned> above);

}  // namespace datafs::detail

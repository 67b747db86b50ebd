// How far a written table reaches into the table that it was edited from.
#pragma once

#include <span>

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// One column, as it is in the store and as it was written.
struct ColumnPair {
  Array stored;
  Array written;
};

struct Overlap {
  /// One past the last stored row that the written ones have too.
  std::size_t end = 0;
  /// How many written rows come after that one. They were changed or added.
  std::size_t trailing = 0;
  /// Whether several columns agreed, so that chance is ruled out.
  bool is_sure = false;
  /// Whether the written rows are exactly the first stored ones.
  bool is_unchanged = false;
};

/// `rows` rows were written. A column that ends before that is missing from there on.
Overlap find_overlap(std::span<const ColumnPair> columns, std::size_t rows);

/// For each written row, the stored row that it is or was made from, or `Array::no_row`. The stored columns are of one
/// length.
std::vector<std::size_t> find_origins(std::span<const ColumnPair> columns, std::size_t rows);

/// Whether text shows no value in the row: it is missing, or has failed.
bool shows_nothing(const Array& column, std::size_t row);

}  // namespace datafs::detail

#include "datafs/live/overlap.hpp"

#include <tsl/robin_map.h>

#include <algorithm>

#include "datafs/base/hash.hpp"

namespace datafs::detail {
namespace {

std::uint64_t hash_of_cell(const Array& column, std::size_t row) {
  if (row >= column.rows() || column.is_missing(row)) return 0;
  if (column.dtype() != DType::string) {
    const std::size_t size = column.cell_size() * item_size(column.dtype());
    return hash_of(column.bytes().view().substr(row * size, size));
  }
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < column.cell_size(); ++i) hash = hash_of(column.text(row * column.cell_size() + i), hash);
  return hash;
}

std::uint64_t hash_of_row(std::span<const ColumnPair> columns, Array ColumnPair::*side, std::size_t row) {
  std::uint64_t hash = 0;
  for (const ColumnPair& column : columns) hash = mix(hash, hash_of_cell(column.*side, row));
  return hash;
}

// A column most of whose cells are new, as after a change of unit, would keep all rows from matching.
bool is_recognisable(const ColumnPair& column) {
  tsl::robin_map<std::uint64_t, std::size_t> unmatched;
  for (std::size_t row = 0; row < column.written.rows(); ++row) ++unmatched[hash_of_cell(column.written, row)];
  std::size_t matched = 0;
  for (std::size_t row = 0; row < column.stored.rows() && 2 * matched < column.written.rows(); ++row) {
    const auto found = unmatched.find(hash_of_cell(column.stored, row));
    if (found != unmatched.end()) matched += std::exchange(found.value(), 0);
  }
  return 2 * matched >= column.written.rows();
}

// Goes through the written rows in turn. Its memory is in proportion to them, and not to the table.
class RowMatcher {
 public:
  RowMatcher(std::span<const ColumnPair> columns, std::size_t rows) : columns_(columns) {
    for (const ColumnPair& column : columns) stored_rows_ = std::max(stored_rows_, column.stored.rows());
    for (std::size_t row = 0; row < rows; ++row) written_.push_back(hash_of_row(columns, &ColumnPair::written, row));
    for (const std::uint64_t hash : written_) places_[hash];
    for (std::size_t row = 0; row < stored_rows_; ++row) {
      const auto found = places_.find(stored(row));
      if (found != places_.end() && found->second.size() < rows) found.value().push_back(row);
    }
  }

  Overlap overlap() const {
    Overlap found{.is_sure = columns_.size() > 1};
    for (std::size_t row = 0; row < written_.size(); ++row) {
      const std::vector<std::size_t>& places = places_.at(written_[row]);
      const auto next = std::ranges::lower_bound(places, found.end);
      std::optional<std::size_t> place;
      if (is_at(row, found.end + found.trailing)) {
        place = found.end + found.trailing;
      } else if (next != places.end() && (found.is_sure || is_at(row + 1, *next + 1))) {
        place = *next;
      }
      const bool has_moved = found.is_sure && !places.empty();
      if (place) {
        found.end = *place + 1;
        found.trailing = 0;
      } else if (!has_moved) {
        ++found.trailing;
      }
    }
    return found;
  }

 private:
  std::uint64_t stored(std::size_t row) const { return hash_of_row(columns_, &ColumnPair::stored, row); }
  bool is_at(std::size_t row, std::size_t place) const {
    return row < written_.size() && place < stored_rows_ && written_[row] == stored(place);
  }

  std::span<const ColumnPair> columns_;
  std::size_t stored_rows_ = 0;
  std::vector<std::uint64_t> written_;
  tsl::robin_map<std::uint64_t, std::vector<std::size_t>> places_;  // of the written rows among the stored ones
};

bool are_first_rows(std::span<const ColumnPair> columns, std::size_t rows) {
  for (std::size_t row = 0; row < rows; ++row) {
    if (hash_of_row(columns, &ColumnPair::written, row) != hash_of_row(columns, &ColumnPair::stored, row)) return false;
  }
  return !columns.empty();
}

}  // namespace

Overlap find_overlap(std::span<const ColumnPair> columns, std::size_t rows) {
  std::vector<ColumnPair> recognisable;
  std::ranges::copy_if(columns, std::back_inserter(recognisable), is_recognisable);
  Overlap found = RowMatcher(recognisable, rows).overlap();
  found.is_unchanged = are_first_rows(columns, rows);
  return found;
}

}  // namespace datafs::detail

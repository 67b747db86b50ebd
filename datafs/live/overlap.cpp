#include "datafs/live/overlap.hpp"

#include <tsl/robin_map.h>

#include <algorithm>

#include "datafs/base/hash.hpp"

namespace datafs::detail {
namespace {

// Every NaN counts alike, as it does in text. A cell of nothing else gives 0, as a missing one does.
template <class T>
std::uint64_t hash_of_floats(std::span<const T> cell) {
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (!is_nan(cell[i])) hash = hash_of({reinterpret_cast<const char*>(&cell[i]), sizeof(T)}, hash + i);
  }
  return hash;
}

std::uint64_t hash_of_cell(const Array& column, std::size_t row) {
  if (row >= column.rows() || column.gaps().has(row)) return 0;
  if (column.dtype() != DType::string) {
    return visit(column.dtype(), [&]<class T>(std::type_identity<T>) -> std::uint64_t {
      const std::size_t size = column.cell_size();
      if constexpr (has_nan(dtype_of<T>)) return hash_of_floats(column.numbers<T>().subspan(row * size, size));
      return hash_of(column.bytes().view().substr(row * size * sizeof(T), size * sizeof(T)));
    });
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

std::vector<ColumnPair> recognisable_of(std::span<const ColumnPair> columns) {
  std::vector<ColumnPair> recognisable;
  std::ranges::copy_if(columns, std::back_inserter(recognisable), is_recognisable);
  return recognisable;
}

// Gives each stored row to at most one written row.
class OriginFinder {
 public:
  OriginFinder(std::span<const ColumnPair> columns, std::size_t stored_rows, std::size_t written_rows)
      : columns_(columns), is_taken_(stored_rows), origins_(written_rows, Array::no_row) {}

  std::vector<std::size_t> find() && {
    if (is_taken_.size() == origins_.size()) match_in_place();
    match_equal_rows();
    match_changed_rows();
    return std::move(origins_);
  }

 private:
  using Place = std::pair<std::uint64_t, std::size_t>;  // a stored row's hash and position

  std::uint64_t written(std::size_t row) const { return hash_of_row(columns_, &ColumnPair::written, row); }
  std::uint64_t stored(std::size_t row) const { return hash_of_row(columns_, &ColumnPair::stored, row); }
  void take(std::size_t row, std::size_t origin) {
    origins_[row] = origin;
    is_taken_[origin] = true;
  }

  // Calls `choose(row, the row after the last origin)` for each row that has none.
  template <class Choose>
  void for_unmatched(Choose choose) {
    for (std::size_t row = 0, next = 0; row < origins_.size(); ++row) {
      if (origins_[row] == Array::no_row) choose(row, next);
      if (origins_[row] != Array::no_row) next = origins_[row] + 1;
    }
  }

  void match_in_place() {
    for (std::size_t row = 0; row < origins_.size(); ++row) {
      if (written(row) == stored(row)) take(row, row);
    }
  }

  // Of several equal rows, the next in order. Where rows have moved, the first that is free.
  void match_equal_rows() {
    std::vector<Place> places;
    for (std::size_t row = 0; row < is_taken_.size(); ++row) {
      if (!is_taken_[row]) places.emplace_back(stored(row), row);
    }
    std::ranges::sort(places);
    tsl::robin_map<std::uint64_t, std::size_t> none_free_before;
    for_unmatched([&](std::size_t row, std::size_t next) {
      const std::uint64_t hash = written(row);
      auto place = std::ranges::lower_bound(places, Place(hash, next));
      const auto is_equal = [&] { return place != places.end() && place->first == hash; };
      if (is_equal() && !is_taken_[place->second]) return take(row, place->second);
      place = std::ranges::lower_bound(places, Place(hash, none_free_before[hash]));
      while (is_equal() && is_taken_[place->second]) ++place;
      none_free_before[hash] = is_equal() ? place->second : Array::no_row;
      if (is_equal()) take(row, place->second);
    });
  }

  // Of the free rows that come next, the first that has the most cells in common.
  void match_changed_rows() {
    constexpr std::size_t most_tried = 64;
    for_unmatched([&](std::size_t row, std::size_t next) {
      std::size_t end = next;
      while (end < std::min(is_taken_.size(), next + most_tried) && !is_taken_[end]) ++end;
      const auto cells_in_common = [&](std::size_t origin) {
        return std::ranges::count_if(columns_, [&](const ColumnPair& column) {
          return hash_of_cell(column.written, row) == hash_of_cell(column.stored, origin);
        });
      };
      std::size_t best = next;
      for (std::size_t origin = next + 1; origin < end; ++origin) {
        if (cells_in_common(origin) > cells_in_common(best)) best = origin;
      }
      if (best != end) take(row, best);
    });
  }

  std::span<const ColumnPair> columns_;
  std::vector<bool> is_taken_;
  std::vector<std::size_t> origins_;
};

}  // namespace

bool shows_nothing(const Array& column, std::size_t row) {
  return has_nan(column.dtype()) ? hash_of_cell(column, row) == 0 : column.is_missing(row);
}

std::vector<std::size_t> find_origins(std::span<const ColumnPair> columns, std::size_t rows) {
  const std::vector<ColumnPair> recognisable = recognisable_of(columns);
  return OriginFinder(recognisable, columns.empty() ? 0 : columns.front().stored.rows(), rows).find();
}

Overlap find_overlap(std::span<const ColumnPair> columns, std::size_t rows) {
  const std::vector<ColumnPair> recognisable = recognisable_of(columns);
  Overlap found = RowMatcher(recognisable, rows).overlap();
  found.is_unchanged = are_first_rows(columns, rows);
  return found;
}

}  // namespace datafs::detail

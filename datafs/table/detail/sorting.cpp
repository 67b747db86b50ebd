#include "datafs/table/detail/sorting.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/stats/detail/ordered_bits.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/stacker.hpp"

namespace datafs::detail {
namespace {

using Ranked = std::pair<std::uint64_t, std::size_t>;

// A radix sort, from the lowest digit in which any two differ.
void sort_ranked(std::vector<Ranked>& rows) {
  constexpr int digit_bits = 11;
  constexpr std::uint64_t digit = (1 << digit_bits) - 1;
  if (std::ranges::is_sorted(rows, {}, &Ranked::first)) return;
  if (rows.size() <= digit) return static_cast<void>(std::ranges::stable_sort(rows, {}, &Ranked::first));
  std::uint64_t differing = 0;
  for (const Ranked& row : rows) differing |= row.first ^ rows.front().first;
  std::vector<Ranked> other(rows.size());
  for (int shift = std::countr_zero(differing); shift < static_cast<int>(std::bit_width(differing));
       shift += digit_bits) {
    std::array<std::size_t, digit + 1> places{};
    for (const Ranked& row : rows) ++places[row.first >> shift & digit];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    for (const Ranked& row : rows) other[places[row.first >> shift & digit]++] = row;
    rows.swap(other);
  }
}

void sort_by(std::vector<std::size_t>& rows, const Array& column, bool descending) {
  if (column.cell_size() != 1 || is_complex(column.dtype()))
    fail(Errc::wrong_type, "tensors and complex numbers have no order");
  const bool of_floats = is_float(column.dtype());
  Array wide = column;
  if (column.dtype() != DType::string && column.dtype() != DType::uint64)
    wide = column.astype(of_floats ? DType::float64 : DType::int64);
  const auto is_present = [&](std::size_t row) {
    return of_floats ? !is_nan(wide.numbers<double>()[row]) : !wide.gaps().has(row);
  };
  const std::span present(rows.begin(), std::stable_partition(rows.begin(), rows.end(), is_present));
  if (column.dtype() == DType::string) {
    std::ranges::stable_sort(present, [&](std::size_t a, std::size_t b) {
      return descending ? column.text(b) < column.text(a) : column.text(a) < column.text(b);
    });
    return;
  }
  const std::uint64_t flipped = (descending ? ~std::uint64_t{0} : 0) ^ (wide.dtype() == DType::int64 ? sign_bit : 0);
  std::vector<Ranked> ranked(present.size());
  std::ranges::transform(present, ranked.begin(), [&](std::size_t row) {
    const std::uint64_t bits =
        of_floats ? ordered_bits(wide.numbers<double>()[row] + 0.0) : wide.numbers<std::uint64_t>()[row];
    return Ranked{bits ^ flipped, row};
  });
  sort_ranked(ranked);
  std::ranges::transform(ranked, present.begin(), &Ranked::second);
}

// Going by its first rows, with room for the order of each.
std::size_t rows_that_fit(const Table& table) {
  constexpr std::size_t for_the_order = 48, least_rows = 1024;
  const Table start = table.slice(0, 16);
  std::size_t bytes = 0;
  for (std::size_t c = 0; c < start.columns(); ++c) {
    const Array column = start.column(c);
    bytes += column.bytes().size() + (column.dtype() == DType::string ? column.text().size() : 0);
  }
  return std::max(memory_budget() / (bytes / std::max<std::size_t>(start.rows(), 1) + for_the_order), least_rows);
}

// Merges the sorted stretches of a table, each `length` rows long. They are cut into blocks, which are loaded in the
// order of their first rows. Whatever sorts before the first row of the next block is then in its place.
Table merged_stretches(const Table& table, const std::vector<SortKey>& keys, std::size_t length) {
  const std::size_t stretches = (table.rows() + length - 1) / length;
  const std::size_t block = std::max<std::size_t>(length / (4 * stretches), 1);
  std::vector<RowRange> loaded(stretches), blocks;
  std::vector<std::string> names;
  std::ranges::transform(keys, std::back_inserter(names), &SortKey::column);
  Stacker firsts;
  for (std::size_t s = 0; s < stretches; ++s) {
    loaded[s] = {s * length, s * length};
    const std::size_t end = std::min((s + 1) * length, table.rows());
    std::vector<std::size_t> starts;
    for (std::size_t row = s * length; row < end; row += block) {
      starts.push_back(row);
      blocks.push_back({row, std::min(row + block, end)});
    }
    firsts.add(table.select(names).take(starts));
  }
  const std::vector<std::size_t> order = sort_order(firsts.finish(), keys);
  Stacker result;
  for (std::size_t next = 0; next < order.size();) {
    for (const std::size_t end = std::min(next + length / (2 * block), order.size()); next < end; ++next)
      loaded[blocks[order[next]].begin / length].end = blocks[order[next]].end;
    const std::size_t stop = next < order.size() ? blocks[order[next]].begin : Array::no_row;
    std::vector<Table> parts;
    std::vector<std::size_t> rows;
    for (std::size_t s = 0; s < stretches; ++s) {
      const std::size_t end = stop / length == s ? stop + 1 : loaded[s].end;
      if (end != loaded[s].begin) parts.push_back(table.slice(loaded[s].begin, end));
      for (std::size_t row = loaded[s].begin; row < end; ++row) rows.push_back(row);
    }
    const Table all = stack(parts);
    std::vector<std::size_t> sorted = sort_order(all, keys);
    sorted.erase(std::ranges::find(sorted, stop, [&](std::size_t i) { return rows[i]; }), sorted.end());
    for (const std::size_t i : sorted) ++loaded[rows[i] / length].begin;
    result.add(all.take(std::move(sorted)));
  }
  return result.finish();
}

}  // namespace

std::vector<std::size_t> sort_order(const Table& table, const std::vector<SortKey>& keys) {
  const DefaultFloats floats;
  std::vector<std::size_t> rows(table.rows());
  std::iota(rows.begin(), rows.end(), 0);
  for (auto key = keys.rbegin(); key != keys.rend(); ++key)
    doing("sort by", key->column, [&] { sort_by(rows, table.column(key->column), key->descending); });
  return rows;
}

Table sorted_in_parts(const Table& table, const std::vector<SortKey>& keys) {
  if (table.rows() <= batch_rows) return table.loaded().sort(keys);
  const std::size_t length = rows_that_fit(table);
  if (table.rows() <= length) return table.loaded().sort(keys);
  Stacker stretches;
  for (std::size_t first = 0; first < table.rows(); first += length)
    stretches.add(table.slice(first, first + length).loaded().sort(keys));
  return merged_stretches(stretches.finish(), keys, length);
}

TopRows::TopRows(std::vector<SortKey> keys, std::size_t rows, bool from_end)
    : keys_(std::move(keys)), rows_(rows), from_end_(from_end) {}

// Nothing if it is no numbers.
std::optional<View<double>> TopRows::first_key(const Table& table) const {
  const Array column = table.column(keys_.front().column);
  if (!is_real(column.dtype()) || !column.cell().empty()) return std::nullopt;
  return View<double>(column.astype(DType::float64));
}

// Lower is better, and rows that differ may tie.
double TopRows::score(double key) const {
  if (is_nan(key)) return from_end_ ? -HUGE_VAL : HUGE_VAL;
  return keys_.front().descending == from_end_ ? key : -key;
}

// Most blocks have none, which a loop without branches shows.
std::vector<std::size_t> TopRows::rows_within_bound(const View<double>& key) const {
  using Pair = double __attribute__((vector_size(16)));
  constexpr std::size_t block = 32;
  const double bound = bound_, sign = score(1);
  std::vector<std::size_t> rows;
  for (std::size_t first = 0; first < key.size(); first += block) {
    auto are_beyond = Pair{} == Pair{};
    const bool is_whole = first + block <= key.size();
    for (std::size_t i = 0; is_whole && i < block; i += 2)
      are_beyond &= sign * Pair{key[first + i], key[first + i + 1]} > bound;
    if (is_whole && are_beyond[0] != 0 && are_beyond[1] != 0) continue;
    for (std::size_t row = first; row < std::min(first + block, key.size()); ++row) {
      if (score(key[row]) <= bound) rows.push_back(row);
    }
  }
  return rows;
}

Table TopRows::best_of(const Table& table) const {
  std::vector<std::size_t> order = sort_order(table, keys_);
  const auto dropped = static_cast<std::ptrdiff_t>(order.size() - std::min(order.size(), rows_));
  order.erase(from_end_ ? order.begin() : order.end() - dropped, from_end_ ? order.begin() + dropped : order.end());
  return table.take(std::move(order));
}

Table TopRows::prepare(const Table& batch) const {
  if (batch.columns() == 0) return batch;
  Table table = batch;
  for (const SortKey& key : keys_) {
    if (!table.contains(key.column)) table = table.with_column(key.column, std::numeric_limits<float>::quiet_NaN());
  }
  const std::optional<View<double>> key = first_key(table);
  if (!key) return copy_of_rows(best_of(table));
  std::vector<std::size_t> rows = rows_within_bound(*key);
  if (rows.size() > 2 * rows_) {
    std::vector<std::size_t> best = rows;
    const auto score_of = [&](std::size_t row) { return score((*key)[row]); };
    std::ranges::nth_element(best, best.begin() + static_cast<std::ptrdiff_t>(rows_), {}, score_of);
    std::erase_if(rows, [&](std::size_t row) { return score_of(row) > score_of(best[rows_]); });
  }
  return rows.empty() ? table.slice(0, 0) : copy_of_rows(best_of(table.take(std::move(rows))));
}

// The bound may have been looser in `prepare`. That must not show, not even in the types of the columns.
void TopRows::merge(const Table& candidates) {
  const std::optional<View<double>> key = candidates.rows() != 0 ? first_key(candidates) : std::nullopt;
  const Table left = key ? candidates.take(rows_within_bound(*key)) : candidates;
  for (std::size_t c = 0; c < left.columns(); ++c) {
    if (kept_.front().contains(left.source(c).name)) continue;
    Pinned blank = Pinned::value(left.source(c).name, Array::blank(DType::float64, 0));
    blank.shared_meta = left.source(c).shared_meta;
    kept_.front() = stack({kept_.front(), Table::of_values({blank})});
  }
  if (left.rows() == 0) return;
  unsorted_ += kept_.emplace_back(left).rows();
  if (unsorted_ < rows_) return;
  const std::optional<View<double>> best = first_key(finish());
  bound_ = best && !best->empty() ? score(from_end_ ? best->front() : best->back()) : HUGE_VAL;
}

Table TopRows::finish() {
  const Table all = stack(kept_);
  kept_ = {all.columns() == 0 ? all : copy_of_rows(best_of(all))};
  unsorted_ = 0;
  return kept_.front();
}

}  // namespace datafs::detail

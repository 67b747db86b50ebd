#include "datafs/table/detail/held_values.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/stats/detail/parallel.hpp"
#include "datafs/stats/detail/quantiles.hpp"
#include "datafs/stats/threads.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {

std::vector<std::uint32_t> HeldValues::Held::series_of_rows() const {
  if (!batch.series) return {};
  auto series = batch.series->elements().as<std::vector<std::uint32_t>>();
  if (!batch.local_groups) return series;
  auto of_rows = batch.local_groups->elements().as<std::vector<std::uint32_t>>();
  for (std::uint32_t& place : of_rows) place = series[place];
  return of_rows;
}

// Large groups of whole batches need not be brought together for that.
bool HeldValues::suits_quantiles_of_pieces(std::span<const Reducer> reducers, std::size_t groups) const {
  constexpr std::size_t large_group = std::size_t{1} << 16;
  std::size_t rows = 0;
  for (const auto& [values, weights, steps, batch] : pieces_) {
    const Outline outline = values->outline();
    if (batch.series || weights || outline.shape.size() > 1) return false;
    rows += outline.rows();
  }
  return rows > groups * large_group &&
         std::ranges::all_of(reducers, [](const Reducer& it) { return it.definition().quantile.has_value(); });
}

std::vector<Array> HeldValues::quantiles_of_pieces(std::span<const Reducer> reducers, std::size_t groups) const {
  std::vector<std::vector<const Source*>> of_group(groups);
  for (const auto& [values, weights, steps, batch] : pieces_) of_group[batch.only_series].push_back(values.get());
  std::vector<Array> results;
  for (const Reducer& reducer : reducers) {
    std::vector<double> quantiles(groups);
    const auto find = [&](std::size_t g) {
      const auto piece = [&](std::size_t i) { return of_group[g][i]->elements(); };
      quantiles[g] = quantile_of_pieces(of_group[g].size(), piece, reducer.definition().quantile.value_or(0));
    };
    if (groups >= max_threads()) {
      parallel_for(groups, find);
    } else {
      for (std::size_t g = 0; g < groups; ++g) find(g);
    }
    results.emplace_back(std::move(quantiles));
  }
  return results;
}

// Some paths may have parts, and others none.
HeldValues HeldValues::with_steps_throughout() const {
  HeldValues all = *this;
  for (Held& held : all.pieces_) {
    if (!held.steps) held.steps = piece_in_memory(repeated(std::int64_t{-1}, held.values->outline().rows()));
  }
  return all;
}

// All the values or weights, with those of each series from its place on.
Array HeldValues::arranged(Piece Held::*part, std::vector<std::size_t> places, std::size_t rows) const {
  const auto piece = [&](std::size_t i) { return (pieces_[i].*part)->elements(); };
  if (pieces_.size() == 1 && !pieces_.front().batch.series) return piece(0).slice(0, rows);
  // Calls `put(to, from, count)` for the rows of one piece.
  const auto place = [&](const Held& held, std::size_t size, auto put) {
    const std::vector<std::uint32_t> series = held.series_of_rows();
    if (!held.batch.series)
      put(std::exchange(places[held.batch.only_series], places[held.batch.only_series] + size), 0, size);
    for (std::size_t row = 0; row < series.size(); ++row) put(places[series[row]]++, row, 1);
  };
  Outline outline = (pieces_.front().*part)->outline();
  if (!std::ranges::all_of(pieces_, [&](const Held& held) { return (held.*part)->outline().dtype == outline.dtype; }))
    outline = common_outline(pieces_.size(), piece);
  outline.shape = outline.cell();
  outline.shape.insert(outline.shape.begin(), rows);
  if (outline.dtype == DType::string) {
    std::vector<Array> parts;
    std::vector<std::size_t> order(rows);
    std::size_t first = 0;
    for (const Held& held : pieces_) {
      const std::size_t size = parts.emplace_back((held.*part)->elements()).rows();
      place(held, size, [&](std::size_t to, std::size_t from, std::size_t count) {
        std::iota(order.data() + to, order.data() + to + count, first + from);
      });
      first += size;
    }
    return concatenate(parts).take(order);
  }
  LargeArray all(outline.dtype, outline.shape);
  const std::size_t row_size = count_of(outline.cell()) * item_size(outline.dtype);
  std::string gaps;  // a bit for each row
  for (const Held& held : pieces_) {
    Array values = (held.*part)->elements();
    if (values.dtype() != outline.dtype) values = part_as(values, outline.dtype, outline.cell()).value_or(values);
    if (values.has_missing_rows()) gaps.resize(rows / 8 + 1);
    place(held, values.rows(),
          [&, out = all.data(), in = values.bytes().data()](std::size_t to, std::size_t from, std::size_t count) {
            if (count * row_size == sizeof(double)) {
              std::memcpy(out + to * row_size, in + from * row_size, sizeof(double));  // which takes no call
            } else {
              std::copy_n(in + from * row_size, count * row_size, out + to * row_size);
            }
            for (std::size_t i = 0; values.has_missing_rows() && i < count; ++i)
              gaps[(to + i) / 8] =
                  static_cast<char>(gaps[(to + i) / 8] | (values.gaps().has(from + i) ? 1 << (to + i) % 8 : 0));
          });
  }
  return all.array().with_gaps(RowMarks::from_bytes(gaps));
}

std::vector<Array> HeldValues::reduce(std::span<const Reducer> reducers, std::size_t groups,
                                      std::span<const std::uint32_t> group_of_series, ReduceContext context) const {
  if (suits_quantiles_of_pieces(reducers, groups)) return quantiles_of_pieces(reducers, groups);
  const bool has_runs = !group_of_series.empty();
  // First how many rows each series has, and then where they begin.
  std::vector<std::size_t> places(has_runs ? group_of_series.size() : groups);
  for (const Held& held : pieces_) {
    if (!held.batch.series) places[held.batch.only_series] += held.values->outline().rows();
    for (const std::uint32_t series : held.series_of_rows()) ++places[series];
  }
  const GroupedRows series_of_groups = order_by_group(group_of_series, has_runs ? groups : 0);
  std::vector<RowRange> ranges(groups);
  std::vector<std::size_t> run_starts;
  std::size_t rows = 0;
  for (std::size_t g = 0; g < groups; ++g) {
    const RowRange own = has_runs ? series_of_groups.ranges[g] : RowRange{g, g + 1};
    ranges[g].begin = rows;
    for (std::size_t i = own.begin; i < own.end; ++i) {
      std::size_t& place = places[series_of_groups.row_at(i)];
      if (has_runs && place != 0) run_starts.push_back(rows);
      rows += std::exchange(place, rows);
    }
    ranges[g].end = rows;
  }
  context.run_starts = run_starts;
  if (pieces_.front().weights) context.weights = arranged(&Held::weights, places, rows);
  if (std::ranges::any_of(pieces_, [](const Held& held) { return held.steps != nullptr; }))
    context.steps = with_steps_throughout().arranged(&Held::steps, places, rows);
  const Array values = arranged(&Held::values, std::move(places), rows);
  if (context.weights) check_weights(values, *context.weights);
  return reduce_ranges(values, ranges, reducers, context);
}

}  // namespace datafs::detail

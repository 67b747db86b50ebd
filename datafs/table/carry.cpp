#include "datafs/table/detail/carry.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/key_index.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs {
namespace {

// Without the rows that lack a key.
Table in_order_of(const Table& table, const std::vector<std::string>& keys) {
  const std::vector<Array> columns = detail::key_columns(detail::copy_of_rows(table.select(keys)), keys);
  const auto is_placed = [&](std::size_t row) {
    return std::ranges::none_of(columns, [&](const Array& key) { return key.is_missing(row); });
  };
  return table.filter(is_placed).sort({keys.begin(), keys.end()});
}

}  // namespace

Table detail::last_rows_of_runs(const Table& table, const std::vector<std::string>& keys,
                                const std::vector<std::string>& runs) {
  const Table sorted = in_order_of(table, keys);
  const GroupedRows order = rows_by_group(sorted, runs);
  const std::vector<std::uint32_t> step_of = find_groups(sorted, keys).all();
  for (const RowRange run : order.ranges) {
    for (std::size_t i = run.begin + 1; i < run.end; ++i) {
      if (step_of[order.row_at(i)] != step_of[order.row_at(i - 1)]) continue;
      throw Error(
          Errc::wrong_shape, "carry forward along", fmt::format("{}", fmt::join(keys, ",")),
          fmt::format("a run has {} twice; group by its inner counters too, or name the columns that tell runs apart",
                      keys_text(sorted, keys, order.row_at(i))));
    }
  }
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < sorted.columns(); ++c) {
    const Array column = sorted.column(c);
    std::vector<std::size_t> last;
    for (const RowRange run : order.ranges) {
      std::size_t i = run.end - 1;
      while (i != run.begin && column.is_missing(order.row_at(i))) --i;
      last.push_back(order.row_at(i));
    }
    values.emplace_back(Pinned::value(sorted.source(c).name, column.take(last))).shared_meta =
        sorted.source(c).shared_meta;
  }
  return Table::of_values(std::move(values));
}

Table detail::carried_rows(const Table& last_rows, const Table& steps) {
  const std::vector<std::string> keys = steps.names();
  const Table sorted = in_order_of(steps, keys);
  const Table both = stack_keyed({sorted, last_rows.select(keys)}, keys);
  const Groups distinct = find_groups(both, keys);  // numbered in rising order
  const std::vector<std::uint32_t> step_of = distinct.all();
  std::vector<std::size_t> rows, key_rows;
  for (std::size_t row = 0; row < last_rows.rows(); ++row) {
    for (const std::size_t later : std::span(distinct.first_rows).subspan(step_of[sorted.rows() + row] + 1)) {
      rows.push_back(row);
      key_rows.push_back(later);
    }
  }
  Table carried = last_rows.take(std::move(rows));
  for (const std::string& key : keys) carried = carried.with_column(key, both.column(key).take(key_rows));
  return carried;
}

Table detail::only_where_measured(Table carried, const Table& counts, const std::vector<std::string>& keys) {
  KeyIndex steps;
  steps.groups_of(key_columns(counts, keys), counts.rows());
  const std::vector<std::uint32_t> step_of = steps.groups_of(key_columns(carried, keys), carried.rows());
  for (const std::string& name : carried.names()) {
    if (!counts.contains(name + "/count")) continue;
    const View<std::int64_t> count = counts.column<std::int64_t>(name + "/count");
    if (std::ranges::count(count, 0) == 0) continue;
    std::vector<std::size_t> rows(carried.rows());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::int64_t* cell = count.data() + step_of[row] * count.cell_size();
      rows[row] = std::reduce(cell, cell + count.cell_size()) != 0 ? row : Array::no_row;
    }
    carried = carried.with_column(name, carried.column(name).take(rows));
  }
  return carried;
}

Table carry_forward(const Table& table, const std::string& key, const std::vector<std::string>& runs) {
  const Table last_rows = detail::last_rows_of_runs(table, {key}, runs);
  return stack({table.sort({key}), detail::carried_rows(last_rows, table.select({key}))});
}

}  // namespace datafs

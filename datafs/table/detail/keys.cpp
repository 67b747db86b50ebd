#include "datafs/table/detail/keys.hpp"

#include <algorithm>

#include "datafs/stats/detail/moments.hpp"
#include "datafs/stats/detail/streamed.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/key_index.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

// Nothing if the range is long, or if any number lies outside it.
std::optional<Groups> groups_in_range(std::span<const std::uint64_t> x, std::uint64_t origin, std::uint64_t range) {
  constexpr std::uint32_t unseen = std::numeric_limits<std::uint32_t>::max();
  if (range > x.size() + 1024 || x.size() >= unseen) return std::nullopt;
  Groups groups{.rows = x.size(), .of_row = std::vector<std::uint32_t>(x.size())};
  std::vector<std::uint32_t> table(range + 2, unseen);  // the last is for all that lie outside
  for_each_streamed(x, [=, &groups, seen = table.data(), of_row = groups.of_row.data()](std::size_t row) {
    std::uint32_t& group = seen[std::min(x[row] - origin, range + 1)];
    if (group == unseen) [[unlikely]] {
      group = static_cast<std::uint32_t>(groups.first_rows.size());
      groups.first_rows.push_back(std::size_t{row});
    }
    of_row[row] = group;
  });
  return table.back() == unseen ? std::optional(std::move(groups)) : std::nullopt;
}

// For integers in a short range, such as counters, a plain table is much quicker than hashing. The first rows mostly
// show the range, which saves a pass.
std::optional<Groups> groups_of_close_integers(const Array& key) {
  constexpr std::size_t sample = 512, margin = 256;
  if (!is_integer(key.dtype()) || key.has_missing_rows()) return std::nullopt;
  const Array wide = key.dtype() == DType::uint64 ? key : key.astype(DType::int64);
  const auto by_first = [&](std::size_t rows) {
    const auto [low, high] = block_bounds(wide.numbers<std::int64_t>().data(), rows);
    const std::uint64_t range = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
    return groups_in_range(wide.numbers<std::uint64_t>(), static_cast<std::uint64_t>(low) - margin,
                           std::max(range, range + 2 * margin));
  };
  std::optional<Groups> groups = by_first(std::min(sample, key.rows()));
  return groups || key.rows() <= sample ? std::move(groups) : by_first(key.rows());
}

}  // namespace

std::vector<Array> key_columns(const Table& table, const std::vector<std::string>& keys) {
  std::vector<Array> columns;
  for (const std::string& key : keys) {
    const std::size_t c = table.position(key);
    const Array& column = columns.emplace_back(table.is_constant(c) ? table.source(c).elements() : table.column(c));
    if (column.cell_size() != 1 || is_complex(column.dtype()))
      throw Error(Errc::wrong_type, "group by", key, "tensors and complex numbers cannot be keys");
  }
  return columns;
}

Groups find_groups(std::span<const Array> keys, std::size_t rows) {
  std::vector<Array> varying;
  std::ranges::remove_copy_if(keys, std::back_inserter(varying), &Array::is_scalar);
  if (rows == 0) return {};
  if (varying.empty()) return {rows, {0}};
  if (auto groups = varying.size() == 1 ? groups_of_close_integers(varying.front()) : std::nullopt)
    return std::move(*groups);
  Groups groups{.rows = rows, .of_row = KeyIndex().groups_of(varying, rows)};
  for (std::size_t row = 0; row < rows; ++row) {
    if (groups.of_row[row] == groups.first_rows.size()) groups.first_rows.push_back(row);
  }
  return groups;
}

Groups find_groups(const Table& table, const std::vector<std::string>& keys) {
  return find_groups(key_columns(table, keys), table.rows());
}

std::string keys_text(const Table& table, const std::vector<std::string>& keys, std::size_t row) {
  const Table one = table.slice(row, row + 1);
  std::string text;
  for (const std::string& key : keys)
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", key, element_text(one.column(key), 0));
  return text;
}

GroupedRows order_by_group(std::span<const std::uint32_t> group_of_row, std::size_t groups) {
  GroupedRows grouped{std::vector<std::size_t>(group_of_row.size()), std::vector<RowRange>(groups)};
  for (const std::uint32_t group : group_of_row) ++grouped.ranges[group].end;
  std::size_t begin = 0;
  for (RowRange& range : grouped.ranges) {
    range.begin = begin;
    begin += std::exchange(range.end, begin);
  }
  for (std::size_t row = 0; row < group_of_row.size(); ++row)
    grouped.rows[grouped.ranges[group_of_row[row]].end++] = row;
  return grouped;
}

GroupedRows rows_by_group(const Table& table, const std::vector<std::string>& keys) {
  const Table in_slices = table.select(keys).loaded_for_slices();
  KeyIndex index;
  GroupedRows grouped;
  for (std::size_t first = 0; first < table.rows(); first += batch_rows) {
    const Table batch = in_slices.slice(first, first + batch_rows);
    std::size_t row = first;
    for (const std::uint32_t group : index.groups_of(key_columns(batch, keys), batch.rows())) {
      if (group + 1 < grouped.ranges.size()) return order_by_group(find_groups(table, keys));
      if (group == grouped.ranges.size()) grouped.ranges.push_back({row, row});
      grouped.ranges.back().end = ++row;
    }
  }
  return grouped;
}

}  // namespace datafs::detail

#include "datafs/table/detail/keys.hpp"

#include <algorithm>

#include "datafs/stats/detail/moments.hpp"
#include "datafs/table/detail/key_index.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

// For integers in a short range, such as counters, a plain table is much quicker than hashing.
std::optional<Groups> groups_of_close_integers(const Array& key) {
  constexpr std::uint32_t unseen = std::numeric_limits<std::uint32_t>::max();
  if (!is_integer(key.dtype()) || key.has_missing_rows() || key.rows() >= unseen) return std::nullopt;
  const Array wide = key.dtype() == DType::uint64 ? key : key.astype(DType::int64);
  const auto [low, high] = block_bounds(wide.numbers<std::int64_t>().data(), wide.rows());
  const auto origin = static_cast<std::uint64_t>(low);
  const std::uint64_t range = static_cast<std::uint64_t>(high) - origin;
  if (range > key.rows() + 1024) return std::nullopt;
  Groups groups{key.rows()};
  std::vector<std::uint32_t> seen(range + 1, unseen);
  const std::span<const std::uint64_t> x = wide.numbers<std::uint64_t>();
  for (std::size_t row = 0; row < x.size() && groups.first_rows.size() < seen.size(); ++row) {
    if (seen[x[row] - origin] != unseen) continue;
    seen[x[row] - origin] = static_cast<std::uint32_t>(groups.first_rows.size());
    groups.first_rows.push_back(row);
  }
  groups.of_row.resize(x.size());
  std::ranges::transform(x, groups.of_row.begin(), [&](std::uint64_t value) { return seen[value - origin]; });
  return groups;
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

GroupedRows in_order_of_groups(const Groups& groups) {
  if (!std::ranges::is_sorted(groups.of_row)) return order_by_group(groups);
  GroupedRows grouped;
  const auto& first = groups.first_rows;
  for (std::size_t g = 0; g < first.size(); ++g)
    grouped.ranges.push_back({first[g], g + 1 < first.size() ? first[g + 1] : groups.rows});
  return grouped;
}

}  // namespace datafs::detail

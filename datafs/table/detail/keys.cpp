#include "datafs/table/detail/keys.hpp"

#include <algorithm>
#include <unordered_map>

namespace datafs::detail {
namespace {

constexpr std::uint32_t unseen = std::numeric_limits<std::uint32_t>::max();

// `slot(row)` is where that row's key keeps its group.
template <class Slot>
Groups number_rows(std::size_t rows, Slot slot) {
  Groups groups;
  Buffer ids(rows * sizeof(std::uint32_t));
  auto* out = reinterpret_cast<std::uint32_t*>(ids.edit());
  for (std::size_t row = 0; row < rows; ++row) {
    std::uint32_t& group = slot(row);
    if (group == unseen) [[unlikely]] {
      if (groups.first_rows.size() == unseen) fail(Errc::too_large, "there are more than {} groups", unseen);
      group = static_cast<std::uint32_t>(groups.first_rows.size());
      groups.first_rows.push_back(row);
    }
    out[row] = group;
  }
  groups.of_row = View<std::uint32_t>(Array::from_bytes(DType::uint32, {rows}, ids.bytes()));
  return groups;
}

template <class Key, class Missing>
Groups number_by_hash(std::size_t rows, Key key, Missing is_missing) {
  std::unordered_map<decltype(key(0)), std::uint32_t> seen;
  std::uint32_t missing = unseen;
  return number_rows(rows, [&](std::size_t row) -> std::uint32_t& {
    return is_missing(row) ? missing : seen.try_emplace(key(row), unseen).first->second;
  });
}

// For keys below `range`, such as counters, a plain table is much quicker than hashing.
template <class Key>
Groups number_integers(std::size_t rows, std::uint64_t range, Key key) {
  if (range > rows + 1024) return number_by_hash(rows, key, [](std::size_t) { return false; });
  std::vector<std::uint32_t> seen(range + 1, unseen);
  return number_rows(rows, [&](std::size_t row) -> std::uint32_t& { return seen[key(row)]; });
}

Groups groups_of(const Array& column) {
  if (column.cell_size() != 1 || is_complex(column.dtype()))
    fail(Errc::wrong_type, "tensors and complex numbers cannot be keys");
  const std::size_t rows = column.rows();
  const auto is_missing = [&](std::size_t row) { return column.is_missing(row); };
  if (column.dtype() == DType::string)
    return number_by_hash(
        rows, [&](std::size_t row) { return column.text(row); }, is_missing);
  if (is_float(column.dtype())) {
    const View<double> x(column.astype(DType::float64));
    return number_by_hash(
        rows, [&](std::size_t row) { return x[row]; }, [&](std::size_t row) { return std::isnan(x[row]); });
  }
  const Array wide = column.dtype() == DType::uint64 ? column : column.astype(DType::int64);
  const auto x = wide.numbers<std::int64_t>();
  if (column.has_missing_rows() || rows == 0)
    return number_by_hash(
        rows, [&](std::size_t row) { return x[row]; }, is_missing);
  const auto [low, high] = std::ranges::minmax(x);
  const auto origin = static_cast<std::uint64_t>(low);
  return number_integers(rows, static_cast<std::uint64_t>(high) - origin,
                         [&](std::size_t row) { return static_cast<std::uint64_t>(x[row]) - origin; });
}

}  // namespace

Groups find_groups(const Table& table, const std::vector<std::string>& keys) {
  if (keys.empty()) return number_integers(table.rows(), 0, [](std::size_t) { return std::uint64_t{0}; });
  std::optional<Groups> groups;
  for (const std::string& key : keys) {
    Groups next = doing("group by", key, [&] { return groups_of(table.column(key)); });
    if (groups) {
      const std::uint64_t count = next.first_rows.size();
      next = number_integers(table.rows(), groups->first_rows.size() * count,
                             [&](std::size_t row) { return groups->of_row[row] * count + next.of_row[row]; });
    }
    groups = std::move(next);
  }
  return std::move(*groups);
}

GroupedRows order_by_group(const Groups& groups) {
  GroupedRows grouped{std::vector<std::size_t>(groups.of_row.size()), std::vector<RowRange>(groups.first_rows.size())};
  for (const std::uint32_t group : groups.of_row) ++grouped.ranges[group].end;
  std::size_t begin = 0;
  for (RowRange& range : grouped.ranges) {
    range.begin = begin;
    begin += std::exchange(range.end, begin);
  }
  for (std::size_t row = 0; row < groups.of_row.size(); ++row)
    grouped.rows[grouped.ranges[groups.of_row[row]].end++] = row;
  return grouped;
}

}  // namespace datafs::detail

#include "datafs/table/detail/keys.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "datafs/stats/detail/parallel.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

constexpr std::uint32_t unseen = std::numeric_limits<std::uint32_t>::max();

constexpr std::size_t rows_per_task = std::size_t{1} << 19;

void add_group(Groups& groups, std::uint32_t& group, std::size_t row) {
  if (groups.first_rows.size() == unseen) fail(Errc::too_large, "there are more than {} groups", unseen);
  group = static_cast<std::uint32_t>(groups.first_rows.size());
  groups.first_rows.push_back(row);
}

template <class Key, class Missing>
Groups number_by_hash(std::size_t rows, Key key, Missing is_missing) {
  std::unordered_map<decltype(key(0)), std::uint32_t> seen;
  std::uint32_t missing = unseen;
  Groups groups{rows};
  std::vector<std::uint32_t> of_row(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    std::uint32_t& group = is_missing(row) ? missing : seen.try_emplace(key(row), unseen).first->second;
    if (group == unseen) add_group(groups, group, row);
    of_row[row] = group;
  }
  groups.of_rows = [of_row = std::move(of_row)](std::size_t first, std::span<std::uint32_t> out) {
    std::copy_n(of_row.data() + first, out.size(), out.data());
  };
  return groups;
}

// For keys up to `range`, such as counters, a plain table is much quicker than hashing, and no row's group need be
// kept. `key` must own what it reads.
template <class Key>
Groups number_integers(std::size_t rows, std::uint64_t range, Key key) {
  if (range > rows + 1024) return number_by_hash(rows, std::move(key), [](std::size_t) { return false; });
  std::vector<std::uint32_t> seen(range + 1, unseen);
  Groups groups{rows};
  for (std::size_t row = 0; row < rows && groups.first_rows.size() < seen.size(); ++row) {
    if (std::uint32_t& group = seen[key(row)]; group == unseen) add_group(groups, group, row);
  }
  groups.of_rows = [seen = std::move(seen), key = std::move(key)](std::size_t first, std::span<std::uint32_t> out) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = seen[key(first + i)];
  };
  return groups;
}

std::ranges::minmax_result<std::int64_t> bounds_of(std::span<const std::int64_t> x) {
  const std::size_t tasks = (x.size() + rows_per_task - 1) / rows_per_task;
  std::vector<std::int64_t> bounds(2 * tasks);
  parallel_for(tasks, [&](std::size_t task) {
    const std::size_t first = task * rows_per_task;
    std::tie(bounds[2 * task], bounds[2 * task + 1]) =
        block_bounds(&x[first], std::min(rows_per_task, x.size() - first));
  });
  return std::ranges::minmax(bounds);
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
        rows, [&](std::size_t row) { return x[row]; }, [&](std::size_t row) { return is_nan(x[row]); });
  }
  const Array wide = column.dtype() == DType::uint64 ? column : column.astype(DType::int64);
  const auto x = wide.numbers<std::int64_t>();
  if (column.has_missing_rows() || rows == 0)
    return number_by_hash(
        rows, [&](std::size_t row) { return x[row]; }, is_missing);
  const auto [low, high] = bounds_of(x);
  const auto origin = static_cast<std::uint64_t>(low);
  return number_integers(rows, static_cast<std::uint64_t>(high) - origin,
                         [wide, x, origin](std::size_t row) { return static_cast<std::uint64_t>(x[row]) - origin; });
}

// Calls `each(row, group)` for one of `parts` equal parts of the rows.
template <class Each>
void each_row_of_part(const Groups& groups, std::size_t part, std::size_t parts, Each each) {
  std::array<std::uint32_t, 1024> piece{};
  const std::size_t end = groups.rows * (part + 1) / parts;
  for (std::size_t first = groups.rows * part / parts; first < end; first += piece.size()) {
    const auto used = std::span(piece).first(std::min(piece.size(), end - first));
    groups.of_rows(first, used);
    for (std::size_t i = 0; i < used.size(); ++i) each(first + i, used[i]);
  }
}

}  // namespace

Groups find_groups(const Table& table, const std::vector<std::string>& keys) {
  std::optional<Groups> groups;
  for (const std::string& key : keys) {
    const std::size_t column = table.position(key);
    if (table.is_constant(column) && !is_complex(table.source(column).outline().dtype)) continue;
    Groups next = doing("group by", key, [&] { return groups_of(table.column(key)); });
    if (groups) {
      const std::uint64_t count = next.first_rows.size();
      next = number_integers(table.rows(), std::max<std::uint64_t>(groups->first_rows.size() * count, 1) - 1,
                             [outer = groups->all(), inner = next.all(), count](std::size_t row) {
                               return outer[row] * count + inner[row];
                             });
    }
    groups = std::move(next);
  }
  return groups ? std::move(*groups) : number_integers(table.rows(), 0, [](std::size_t) { return std::uint64_t{0}; });
}

std::string keys_text(const Table& table, const std::vector<std::string>& keys, std::size_t row) {
  const Table one = table.slice(row, row + 1);
  std::string text;
  for (const std::string& key : keys)
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", key, element_text(one.column(key), 0));
  return text;
}

std::vector<std::uint32_t> Groups::all() const {
  std::vector<std::uint32_t> of_row(rows);
  of_rows(0, of_row);
  return of_row;
}

bool Groups::is_sorted() const {
  if (first_rows.size() <= 1) return true;
  std::array<std::uint32_t, 1025> piece{};  // each begins with the last row of the one before
  for (std::size_t first = 0; first < rows; first += piece.size() - 1) {
    const auto used = std::span(piece).first(std::min(piece.size(), rows - first));
    of_rows(first, used);
    if (!std::ranges::is_sorted(used)) return false;
  }
  return true;
}

GroupedRows order_by_group(const Groups& groups) {
  const std::vector<std::uint32_t> of_row = groups.all();
  GroupedRows grouped{std::vector<std::size_t>(groups.rows), std::vector<RowRange>(groups.first_rows.size())};
  for (const std::uint32_t group : of_row) ++grouped.ranges[group].end;
  std::size_t begin = 0;
  for (RowRange& range : grouped.ranges) {
    range.begin = begin;
    begin += std::exchange(range.end, begin);
  }
  for (std::size_t row = 0; row < groups.rows; ++row) grouped.rows[grouped.ranges[of_row[row]].end++] = row;
  return grouped;
}

std::optional<GroupedNumbers> deal_by_group(const Array& column, const Groups& groups) {
  if (column.dtype() == DType::string || !column.cell().empty() || column.has_missing_rows()) return std::nullopt;
  const std::size_t count = groups.first_rows.size();
  const std::size_t parts = std::max<std::size_t>(1, groups.rows / std::max(rows_per_task, 2 * count));
  // For each part and group, first how many rows it has, and then where the next goes.
  std::vector<std::vector<std::size_t>> places(parts);
  parallel_for(parts, [&](std::size_t part) {
    places[part].resize(count);
    each_row_of_part(groups, part, parts, [&of = places[part]](std::size_t, std::uint32_t group) { ++of[group]; });
  });
  std::vector<RowRange> ranges(count);
  std::size_t next = 0;
  for (std::size_t group = 0; group < count; ++group) {
    ranges[group].begin = next;
    for (std::vector<std::size_t>& of_part : places) next += std::exchange(of_part[group], next);
    ranges[group].end = next;
  }
  Buffer dealt(column.bytes().size());
  visit(column.dtype(), [&, out = dealt.edit()]<class T>(std::type_identity<T>) {
    if constexpr (Number<T>) {
      parallel_for(parts, [&](std::size_t part) {
        const T* from = column.numbers<T>().data();
        T* to = reinterpret_cast<T*>(out);
        std::size_t* place = places[part].data();
        each_row_of_part(groups, part, parts,
                         [=](std::size_t row, std::uint32_t group) { to[place[group]++] = from[row]; });
      });
    }
  });
  return GroupedNumbers{Array::from_bytes(column.dtype(), {groups.rows}, dealt.bytes()), std::move(ranges)};
}

}  // namespace datafs::detail

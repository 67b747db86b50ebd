#include "datafs/table/detail/runs.hpp"

#include <algorithm>
#include <array>

namespace datafs::detail {
namespace {

GroupedRows in_order(const Groups& groups) {
  if (!groups.is_sorted()) return order_by_group(groups);
  GroupedRows grouped;
  const auto& first = groups.first_rows;
  for (std::size_t g = 0; g < first.size(); ++g)
    grouped.ranges.push_back({first[g], g + 1 < first.size() ? first[g + 1] : groups.rows});
  return grouped;
}

}  // namespace

std::vector<std::string> run_columns(const std::vector<std::string>& names, const std::vector<std::string>& asked) {
  std::vector<std::string> found = names;
  std::erase_if(found, [&](const std::string& name) {
    return !is_source_name(name) &&
           (asked.empty() ? conventional_role(name) != Role::run : std::ranges::count(asked, name) == 0);
  });
  return found;
}

std::vector<std::string> run_columns(const Table& table, const std::vector<std::string>& asked) {
  std::vector<std::string> found = run_columns(table.names(), asked);
  std::erase_if(found, [&](const std::string& name) {
    const Outline outline = table.source(table.position(name)).outline();
    const bool can_be_key = outline.shape.size() == 1 && !is_complex(outline.dtype);
    return outline.rows() <= 1 || (asked.empty() && !can_be_key);
  });
  return found;
}

std::vector<RowRange> RunOrder::runs() const {
  std::vector<RowRange> all;
  all.reserve(run_starts.size());
  for (std::size_t r = 0; r < run_starts.size(); ++r)
    all.push_back({run_starts[r], r + 1 < run_starts.size() ? run_starts[r + 1] : groups.ranges.back().end});
  return all;
}

RunOrder order_by_run(const Table& table, const Groups& groups, const std::vector<std::string>& run_keys) {
  RunOrder order{in_order(groups)};
  if (run_keys.empty()) {
    for (const RowRange range : order.groups.ranges) order.run_starts.push_back(range.begin);
    return order;
  }
  const std::vector<std::uint32_t> run_of_row = find_groups(table, run_keys).all();
  const auto run_of = [&](std::size_t row) { return run_of_row[row]; };
  std::vector<std::size_t>& rows = order.groups.rows;
  if (rows.empty() && !std::ranges::is_sorted(run_of_row)) rows = order_by_group(groups).rows;
  for (const RowRange range : order.groups.ranges) {
    if (!rows.empty()) {
      const auto of_group = std::span(rows).subspan(range.begin, range.end - range.begin);
      if (!std::ranges::is_sorted(of_group, {}, run_of)) std::ranges::stable_sort(of_group, {}, run_of);
    }
    for (std::size_t i = range.begin; i < range.end; ++i) {
      if (i == range.begin || run_of(order.row_at(i)) != run_of(order.row_at(i - 1))) order.run_starts.push_back(i);
    }
  }
  return order;
}

}  // namespace datafs::detail

#include "datafs/table/detail/carry.hpp"

#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs {

Table detail::last_rows_of_runs(const Table& table, const std::string& key, const std::vector<std::string>& runs) {
  const Table sorted = table.sort({key});
  const Array keys = sorted.column(key);
  const Groups members = find_groups(sorted, runs);
  const std::vector<std::uint32_t> member_of = members.all();
  std::vector<std::size_t> last(members.first_rows.size(), Array::no_row);
  for (std::size_t row = 0; row < sorted.rows() && !keys.is_missing(row); ++row) {
    const std::size_t previous = std::exchange(last[member_of[row]], row);
    if (previous == Array::no_row || keys.item(previous) != keys.item(row)) continue;
    throw Error(Errc::wrong_shape, "carry forward along", key,
                fmt::format("a run has {} twice; name the columns that tell runs apart", element_text(keys, row)));
  }
  std::erase(last, Array::no_row);
  return copy_of_rows(sorted.take(std::move(last)));
}

Table detail::carried_rows(const Table& last_rows, const std::string& key, const Array& steps) {
  const Table sorted = Table({{key, steps}}).sort({key});
  const Table both = stack_keyed({sorted, last_rows.select({key})}, {key});
  const Groups distinct = find_groups(both, {key});  // numbered in rising order
  const std::vector<std::uint32_t> step_of = distinct.all();
  const Array keys = both.column(0);
  std::vector<std::size_t> rows, key_rows;
  for (std::size_t row = 0; row < last_rows.rows(); ++row) {
    for (const std::size_t later : std::span(distinct.first_rows).subspan(step_of[sorted.rows() + row] + 1)) {
      if (keys.is_missing(later)) continue;
      rows.push_back(row);
      key_rows.push_back(later);
    }
  }
  return last_rows.take(std::move(rows)).with_column(key, keys.take(key_rows));
}

Table carry_forward(const Table& table, const std::string& key, const std::vector<std::string>& runs) {
  const Table last_rows = detail::last_rows_of_runs(table, key, runs);
  return stack({table.sort({key}), detail::carried_rows(last_rows, key, table.column(key))});
}

}  // namespace datafs

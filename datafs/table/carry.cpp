#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/number_text.hpp"

namespace datafs {

Table carry_forward(const Table& table, const std::string& key, const std::vector<std::string>& runs) {
  const detail::DefaultFloats floats;
  const Table sorted = table.sort({key});
  const Array keys = sorted.column(key);
  const detail::Groups steps = detail::find_groups(sorted, {key});  // numbered in rising order
  const std::vector<std::uint32_t> step_of = steps.all();
  const detail::Groups members = detail::find_groups(sorted, runs);
  const std::vector<std::uint32_t> member_of = members.all();
  std::vector<std::size_t> last(members.first_rows.size(), Array::no_row);
  std::vector<std::size_t> rows;
  std::vector<std::size_t> key_rows;
  for (std::size_t row = 0; row < sorted.rows(); ++row) {
    rows.push_back(row);
    key_rows.push_back(row);
    if (keys.is_missing(row)) continue;
    std::size_t& previous = last[member_of[row]];
    if (previous != Array::no_row && step_of[previous] == step_of[row]) {
      throw Error(Errc::wrong_shape, "carry forward along", key,
                  fmt::format("a run has {} twice; name the columns that tell runs apart", element_text(keys, row)));
    }
    previous = row;
  }
  for (const std::size_t row : last) {
    if (row == Array::no_row) continue;
    for (const std::size_t later : std::span(steps.first_rows).subspan(step_of[row] + 1)) {
      if (keys.is_missing(later)) continue;
      rows.push_back(row);
      key_rows.push_back(later);
    }
  }
  return sorted.take(std::move(rows)).with_column(key, keys.take(key_rows));
}

}  // namespace datafs

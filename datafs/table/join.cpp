#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/number_text.hpp"
#include "datafs/table/detail/select.hpp"
#include "datafs/table/detail/units.hpp"

namespace datafs {

using detail::fail;

namespace {

// Those that are missing or have failed.
void mark_unmatchable(const Array& key, std::vector<bool>& rows) {
  const bool any_failed = has_nan(key.dtype()) && detail::count_failed(key) != 0;
  for (std::size_t row = 0; row < key.rows(); ++row) {
    if (key.is_missing(row) || (any_failed && detail::count_failed(key.slice(row, row + 1)) != 0)) rows[row] = true;
  }
}

}  // namespace

Table join(const Table& left, const Table& right, std::vector<std::string> on) {
  const detail::DefaultFloats floats;
  if (on.empty()) on = detail::common_columns(left, right);
  return detail::join_rows(left, right, on, detail::matching_rows(left, right, on));
}

std::vector<std::size_t> detail::matching_rows(const Table& left, const Table& right,
                                               const std::vector<std::string>& on) {
  Row both;
  for (const std::string& key : on) {
    const Pinned ours = value_of_column(left, left.position(key));
    const Pinned theirs = value_of_column(right, right.position(key));
    if (const auto why = why_incomparable(ours.meta(), theirs.meta()))
      fail(Errc::wrong_type, "the key '{}' does not compare: {}", key, *why);
    std::vector<Array> sides = {ours.array, in_unit(theirs, ours.meta()).elements()};
    unify_float_keys(sides);
    both.emplace_back(key, detail::concatenate(sides));
    if (both.back().second.dtype() == DType::string && sides[0].dtype() != sides[1].dtype() && left.rows() != 0 &&
        right.rows() != 0)
      fail(Errc::wrong_type, "the key '{}' is {} on one side and {} on the other", key, to_string(sides[0].dtype()),
           to_string(sides[1].dtype()));
  }
  const Table keys(both);
  const detail::Groups groups = detail::find_groups(keys, on);
  const std::vector<std::uint32_t> group_of = groups.all();
  std::vector<std::size_t> match(groups.first_rows.size(), Array::no_row);
  std::vector<bool> matches_nothing(right.rows());
  for (const auto& key : both) mark_unmatchable(key.second.slice(left.rows(), keys.rows()), matches_nothing);
  for (std::size_t row = left.rows(); row < keys.rows(); ++row) {
    if (matches_nothing[row - left.rows()]) continue;
    if (std::exchange(match[group_of[row]], row - left.rows()) != Array::no_row)
      fail(Errc::wrong_shape, "several of its rows have {}; group them first", detail::keys_text(keys, on, row));
  }
  std::vector<std::size_t> rows(left.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = match[group_of[row]];
  return rows;
}

Table detail::join_rows(const Table& left, const Table& right, const std::vector<std::string>& on,
                        std::vector<std::size_t> rows) {
  const Selector keys(on);
  const Table matched = right.take(std::move(rows));
  std::vector<Pinned> values;
  for (const Table* side : {&left, &matched}) {
    for (std::size_t c = 0; c < side->columns(); ++c) {
      std::string name = side->source(c).name;
      if (side == &matched && keys.names(name)) continue;
      while (side == &matched && (left.contains(name) || (name != side->source(c).name && right.contains(name))))
        name.insert(0, "joined/");
      values.emplace_back(Pinned::value(name, side->column(c))).shared_meta = side->source(c).shared_meta;
    }
  }
  return Table::of_values(std::move(values));
}

std::vector<std::string> detail::common_columns(const Table& left, const Table& right) {
  std::vector<std::string> names = left.names();
  std::erase_if(names, [&](const std::string& name) { return !right.contains(name); });
  if (names.empty()) fail(std::errc::invalid_argument, "the two tables have no column in common to join on");
  return names;
}

}  // namespace datafs

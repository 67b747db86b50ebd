#include "datafs/model/detail/grid.hpp"

namespace datafs::detail {

Grid::Grid(const Pinned& value) : spacing_(numbers(value, spacing_key)), origin_(numbers(value, origin_key)) {}

std::vector<double> Grid::numbers(const Pinned& value, std::string_view key) {
  const Meta& given = value.meta()[key];
  if (given.is_null()) return {};
  const bool is_spacing = key == spacing_key;
  const auto refuse = [&] {
    fail(Errc::wrong_type, "the metadata {} of '{}' must be a {} number, or a list of one for each dimension", key,
         value.name, is_spacing ? "positive" : "finite");
  };
  std::vector<double> all;
  for (const Meta& one : given.list().empty() ? Meta::List{given} : given.list()) {
    if (!one.is<double>() && !one.is<std::int64_t>()) refuse();
    all.push_back(one.as<double>());
    if (!is_finite(all.back()) || (is_spacing && all.back() <= 0)) refuse();
  }
  if (!given.is<Meta::List>()) return all;
  if (dimensions_ != 0 && dimensions_ != all.size()) {
    fail(Errc::wrong_type, "the metadata spacing of '{}' has {} numbers, but its origin has {}", value.name,
         dimensions_, all.size());
  }
  dimensions_ = all.size();
  return all;
}

double Grid::along(const std::vector<double>& numbers, std::size_t axis, double otherwise) {
  if (numbers.size() == 1) return numbers.front();
  return axis < numbers.size() ? numbers[numbers.size() - 1 - axis] : otherwise;
}

void inherit_grid(Pinned& node, const Meta& above) {
  for (const std::string_view key : grid_keys) {
    if (!above.contains(key)) continue;
    node.expand(1);
    if (node.meta().contains(key)) continue;
    Meta meta = node.meta();
    meta.set(key, above[key]);
    node.set_meta(std::move(meta));
  }
}

void pass_grid_down(Pinned& dir) {
  for (Pinned& child : dir.children) {
    inherit_grid(child, dir.meta());
    pass_grid_down(child);
  }
}

}  // namespace datafs::detail

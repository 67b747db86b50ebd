#include "datafs/table/detail/scalars.hpp"

#include <algorithm>

#include "datafs/table/detail/columns.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

// Such as the widths of a network's layers, which tell runs apart as well as a scalar does.
constexpr std::size_t longest_list = 16;

std::string list_text(const Array& array) {
  std::string text;
  for (std::size_t i = 0; i < array.size(); ++i) text += (i == 0 ? "" : " ") + element_text(array, i);
  return '[' + text + ']';
}

}  // namespace

// Of an empty directory they are its metadata, as people keep parameters in the attributes of an HDF5 group.
// In JSON, a list of one is a list, as it may be longer in the next run.
std::vector<Pinned> scalars_in(Pinned node, bool is_json) {
  std::vector<Pinned> scalars;
  node.expand(1);
  const Meta attributes = node.is_directory() && node.children.empty() ? node.meta() : Meta();
  for (const auto& [key, member] : attributes.items()) {
    std::visit(
        [&, &name = key]<class T>(const T& x) {
          if constexpr (Element<T>) scalars.push_back(Pinned::value(name, x));
        },
        member.variant());
  }
  const std::vector<Pinned> values = column_values(std::move(node), {});
  const bool has_scalars =
      std::ranges::any_of(values, [](const Pinned& value) { return value.outline().shape.empty(); });
  for (const Pinned& value : values) {
    const Shape shape = value.outline().shape;
    const bool is_scalar = shape.empty() || (!is_json && shape == Shape{1});
    if (!is_scalar && (!has_scalars || count_of(shape) > longest_list)) continue;
    scalars.push_back(
        Pinned::value(value.name, is_scalar ? value.elements().reshaped({}) : Array(list_text(value.elements()))));
    scalars.back().shared_meta = value.shared_meta;
  }
  return scalars;
}

}  // namespace datafs::detail

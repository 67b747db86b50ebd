#include "datafs/table/detail/scalars.hpp"

#include <algorithm>

#include "datafs/base/hash.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

// A list such as the widths of a network's layers tells runs apart as well as a scalar does.
constexpr std::string_view list_key = "datafs.list";
constexpr std::size_t longest_list_in_full = 16;
// A larger tensor is data, unless it says that it is a list. A `Log` would read it at each change of a parameter.
constexpr std::size_t longest_undeclared_list = std::size_t{1} << 16;

std::string text_in_list(const Array& array, std::size_t i) {
  if (array.dtype() != DType::string) return element_text(array, i);
  if (array.is_missing(i / array.cell_size())) return "NaN";
  const std::string_view text = array.text(i);
  const bool is_one_word = !text.empty() && text != "NaN" && text.find_first_of(" []\"") == std::string_view::npos;
  return is_one_word ? std::string(text) : fmt::format("{:?}", text);
}

// The part of `array` that has this shape, and begins at the element `first`.
std::string nested_text(const Array& array, std::span<const std::size_t> shape, std::size_t first) {
  if (shape.empty()) return text_in_list(array, first);
  const std::size_t stride = count_of(Shape(shape.begin() + 1, shape.end()));
  std::string text;
  for (std::size_t i = 0; i < shape.front(); ++i)
    text += (i == 0 ? "" : " ") + nested_text(array, shape.subspan(1), first + i * stride);
  return '[' + text + ']';
}

// The hash stands for the elements that are not shown.
std::string abridged_list_text(const Array& array) {
  std::uint64_t hash = hash_of(array.bytes().view(), hash_of(to_string(array.shape())));
  for (std::size_t i = 0; array.dtype() == DType::string && i < array.size(); ++i)
    hash = mix(hash, array.text(i).size());
  for (const RowRange& gap : array.missing_rows()) hash = mix(mix(hash, gap.begin), gap.end);
  return fmt::format("[{} {} ... {}] #{:016x}", text_in_list(array, 0), text_in_list(array, 1),
                     text_in_list(array, array.size() - 1), hash);
}

std::string list_text(const Array& array) {
  if (array.size() == 0) return "[]";
  return array.size() <= longest_list_in_full ? nested_text(array, array.shape(), 0) : abridged_list_text(array);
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
    if (declared_role(value) == Role::part && !shape.empty()) continue;  // as `rank` beside a seed for each
    const bool is_declared_list = value.meta().contains(list_key);
    const bool is_scalar = shape.empty() || (shape == Shape{1} && !is_json && !is_declared_list);
    const bool is_list = is_declared_list || (has_scalars && count_of(shape) <= longest_undeclared_list);
    if (!is_scalar && !is_list) continue;
    scalars.push_back(
        Pinned::value(value.name, is_scalar ? value.elements().reshaped({}) : Array(list_text(value.elements()))));
    scalars.back().shared_meta = value.shared_meta;
  }
  return scalars;
}

}  // namespace datafs::detail

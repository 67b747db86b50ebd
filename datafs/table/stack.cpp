// Putting rows end to end.
#include <algorithm>
#include <array>
#include <unordered_map>

#include "datafs/base/default_floats.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/convert.hpp"
#include "datafs/table/detail/number_text.hpp"
#include "datafs/table/table.hpp"

namespace datafs {

using detail::Builder;

namespace {

bool all_missing(const Array& array) {
  for (std::size_t row = 0; row < array.rows(); ++row) {
    if (!array.is_missing(row)) return false;
  }
  return true;
}

Array as_text(const Array& array) {
  if (array.dtype() == DType::string) return array;
  Builder text(DType::string);
  for (std::size_t i = 0; i < array.size(); ++i) {
    if (array.is_missing(i / array.cell_size())) {
      text.append_missing(1);
    } else {
      text.push_text(element_text(array, i));
    }
  }
  return text.pin().reshaped(array.shape());
}

}  // namespace

std::optional<Array> detail::converted_exactly(const Array& array, DType dtype) {
  try {
    Array converted = array.astype(dtype);
    if (is_integer(array.dtype()) && has_nan(dtype)) {
      const Array plain = array.with_missing({});
      if (plain.astype(dtype).astype(array.dtype()) != plain) return std::nullopt;
    }
    return converted;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string element_text(const Array& array, std::size_t i) {
  return visit(array.dtype(), [&]<class T>(std::type_identity<T>) -> std::string {
    if constexpr (detail::Number<T>) {
      if (array.item(i).index() == 0) return "NaN";
      std::array<char, detail::longest_number> text;
      return {text.data(), detail::write_number(text.data(), array.numbers<T>()[i])};
    } else {
      return std::string(array.text(i));
    }
  });
}

std::optional<Array> detail::part_as(const Array& part, DType dtype, const Shape& cell) {
  if (all_missing(part)) return Array::blank(dtype, part.rows(), cell);
  if (part.cell() != cell) return std::nullopt;
  return dtype == DType::string ? as_text(part) : converted_exactly(part, dtype);
}

Array detail::concatenate(const std::vector<Array>& parts) {
  if (parts.size() <= 1) return parts.empty() ? Array() : parts.front().slice(0, parts.front().rows());
  // A part with nothing in it has no say in type or shape.
  const auto first = std::ranges::find_if_not(parts, all_missing);
  const Array& model = first != parts.end() ? *first : parts.front();
  std::optional<DType> dtype = model.dtype();
  for (const Array& part : parts) {
    if (all_missing(part)) continue;
    if (part.cell() != model.cell()) {
      fail(Errc::wrong_shape, "it has rows of shape {} and rows of shape {}", to_string(model.cell()),
           to_string(part.cell()));
    }
    if (dtype) dtype = common_dtype(*dtype, part.dtype());
  }
  for (;; dtype.reset()) {
    Builder whole(dtype.value_or(DType::string), model.cell());
    const bool exact = std::ranges::all_of(parts, [&](const Array& part) {
      const auto converted = part_as(part, whole.dtype(), model.cell());
      if (converted) whole.append(*converted);
      return converted.has_value();
    });
    if (exact) return whole.pin();
  }
}

std::string detail::unused_name(std::string name, std::span<const Table> tables) {
  while (std::ranges::any_of(tables, [&](const Table& table) { return table.contains(name); })) name.insert(0, "_");
  return name;
}

Table stack(const std::vector<Table>& tables, const std::vector<std::string>& sources) {
  const detail::DefaultFloats floats;
  return detail::stack_under(tables, sources, "source");
}

Table detail::stack_keyed(const std::vector<Table>& tables, const std::vector<std::string>& keys, const Array& labels) {
  const DefaultFloats floats;
  return stack_under(tables, labels, "source", keys);
}

Table detail::stack_under(const std::vector<Table>& tables, const Array& labels, const std::string& key,
                          const std::vector<std::string>& float_keys) {
  std::vector<Pinned> values;
  if (!labels.empty()) {
    if (labels.rows() != tables.size())
      fail(Errc::wrong_shape, "{} tables have {} sources", tables.size(), labels.rows());
    Builder column(labels.dtype());
    for (std::size_t t = 0; t < tables.size(); ++t) {
      const Item label = labels.item(t);
      for (std::size_t row = 0; row < tables[t].rows(); ++row) column.push_item(label);
    }
    values.push_back(Pinned::value(unused_name(key, tables), column.pin()));
  }
  // For each column, its position in each table that has it.
  std::unordered_map<std::string, std::vector<std::optional<std::size_t>>> positions;
  for (std::size_t t = 0; t < tables.size(); ++t) {
    for (std::size_t c = 0; c < tables[t].columns(); ++c) {
      const Pinned& source = tables[t].source(c);
      const auto [entry, added] = positions.try_emplace(source.name, tables.size());
      entry->second[t] = c;
      if (added) values.push_back({.name = source.name, .kind = Kind::value, .shared_meta = source.shared_meta});
    }
  }
  for (Pinned& value : std::span(values).subspan(labels.empty() ? 0 : 1)) {
    std::vector<Array> parts;
    const Meta* described = &value.meta();
    for (const auto& position : positions[value.name]) {
      const Table& table = tables[parts.size()];
      parts.push_back(position ? table.column(*position) : Array::blank(DType::float64, table.rows()));
      if (!position) continue;
      const Meta& meta = table.source(*position).meta();
      if (const auto why = why_incomparable(*described, meta))
        throw Error(Errc::wrong_type, "stack the column", value.name, *why);
      if (!described->contains("unit") && !described->contains("edges")) described = &meta;
    }
    if (std::ranges::count(float_keys, value.name) != 0) unify_float_keys(parts);
    value.array = detail::doing("stack the column", value.name, [&] { return detail::concatenate(parts); });
  }
  return Table::of_values(std::move(values));
}

}  // namespace datafs

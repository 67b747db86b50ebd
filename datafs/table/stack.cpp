// Putting rows end to end.
#include <algorithm>
#include <array>
#include <unordered_map>

#include "datafs/base/default_floats.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/convert.hpp"
#include "datafs/table/detail/number_text.hpp"
#include "datafs/table/detail/units.hpp"
#include "datafs/table/table.hpp"

namespace datafs {

using detail::Builder;

namespace {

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
      if (array.item(i).index() == 0 || detail::is_nan(array.numbers<T>()[i])) return "NaN";
      std::array<char, detail::longest_number> text;
      return {text.data(), detail::write_number(text.data(), array.numbers<T>()[i])};
    } else {
      return std::string(array.text(i));
    }
  });
}

std::optional<Array> detail::part_as(const Array& part, DType dtype, const Shape& cell) {
  if (part.dtype() == dtype && part.cell() == cell) return part;
  if (is_all_missing(part)) return Array::blank(dtype, part.rows(), cell);
  if (part.cell() != cell) return std::nullopt;
  return dtype == DType::string ? as_text(part) : converted_exactly(part, dtype);
}

bool detail::is_all_missing(const Array& array) {
  for (std::size_t row = 0; row < array.rows(); ++row) {
    if (!array.is_missing(row)) return false;
  }
  return true;
}

Array detail::repeated(const Array& scalar, std::size_t rows) {
  if (scalar.is_missing(0) || rows == 0) return Array::blank(scalar.dtype(), rows);
  const auto copies = [&](std::string_view bytes) {
    Buffer all(rows * bytes.size());
    char* out = all.edit();
    std::ranges::copy(bytes, out);
    for (std::size_t done = bytes.size(); done < all.size(); done *= 2)
      std::copy_n(out, std::min(done, all.size() - done), out + done);
    return all.bytes();
  };
  if (scalar.dtype() != DType::string) return Array::from_bytes(scalar.dtype(), {rows}, copies(scalar.bytes().view()));
  std::vector<std::uint64_t> ends(rows);
  for (std::size_t row = 0; row < rows; ++row) ends[row] = (row + 1) * scalar.text(0).size();
  return Array::from_bytes(DType::string, {rows}, Array(std::move(ends)).bytes(), copies(scalar.text(0)));
}

Pinned detail::value_of_column(const Table& table, std::size_t column) {
  Pinned value = Pinned::value(table.source(column).name, table.column(column));
  value.shared_meta = table.source(column).shared_meta;
  return value;
}

Table detail::copy_of_rows(const Table& table) {
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < table.columns(); ++c) values.push_back(value_of_column(table, c));
  return Table::of_values(std::move(values));
}

// A part with nothing in it has no say in type or shape.
Outline detail::common_outline(std::size_t count, const std::function<Array(std::size_t)>& part) {
  std::optional<Array> model;
  std::optional<DType> dtype;
  for (std::size_t i = 0; i < count; ++i) {
    const Array own = part(i);
    if (is_all_missing(own)) continue;
    if (!model) dtype = model.emplace(Array::blank(own.dtype(), 0, own.cell())).dtype();
    if (own.cell() != model->cell()) {
      fail(Errc::wrong_shape, "it has rows of shape {} and rows of shape {}", to_string(model->cell()),
           to_string(own.cell()));
    }
    if (dtype) dtype = common_dtype(*dtype, own.dtype());
  }
  if (!model) dtype = model.emplace(part(0).slice(0, 0)).dtype();
  for (std::size_t i = 0; i < count && dtype; ++i) {
    if (const Array own = part(i); own.dtype() != dtype && !part_as(own, *dtype, model->cell())) dtype.reset();
  }
  return {dtype.value_or(DType::string), model->shape()};
}

Array detail::concatenate(const std::vector<Array>& parts) {
  if (parts.size() <= 1) return parts.empty() ? Array() : parts.front().slice(0, parts.front().rows());
  const Outline outline = common_outline(parts.size(), [&](std::size_t i) { return parts[i]; });
  Builder whole(outline.dtype, outline.cell());
  for (const Array& part : parts) whole.append(part_as(part, outline.dtype, whole.cell()).value_or(part));
  return whole.pin();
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
      if (!position) {
        parts.push_back(Array::blank(DType::float64, table.rows()));
        continue;
      }
      const Meta& meta = table.source(*position).meta();
      if (const auto why = why_incomparable(*described, meta))
        throw Error(Errc::wrong_type, "stack the column", value.name, *why);
      if (!has_unit(*described) && !described->contains("edges")) described = &meta;
      parts.push_back(in_unit(value_of_column(table, *position), *described).elements());
    }
    label_with_unit(value, *described);
    if (std::ranges::count(float_keys, value.name) != 0) unify_float_keys(parts);
    value.array = detail::doing("stack the column", value.name, [&] { return detail::concatenate(parts); });
  }
  return Table::of_values(std::move(values));
}

}  // namespace datafs

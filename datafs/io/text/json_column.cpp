#include "datafs/io/text/json_column.hpp"

#include <algorithm>

#include "datafs/io/text/column.hpp"
#include "datafs/io/text/json_scanner.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/table/detail/convert.hpp"

namespace datafs::detail {
namespace {

using Cells = std::span<const std::string_view>;

bool is_null(std::string_view cell) { return cell.empty() || cell == "null"; }

// Strict JSON has no NaN or infinity, so some programs write them as text.
bool is_explicit_nan(std::string_view cell) {
  return cell == "NaN" || cell == "nan" || cell == "-nan" || cell == "\"NaN\"" || cell == "\"nan\"";
}

std::string_view as_number(std::string_view cell) {
  const bool is_special = cell == "\"Infinity\"" || cell == "\"-Infinity\"" || cell == "\"inf\"" || cell == "\"-inf\"";
  return is_special ? cell.substr(1, cell.size() - 2) : cell;
}

std::optional<Array> json_numbers(Cells cells) {
  NumberColumn column;
  bool only_text = true;
  for (const std::string_view cell : cells) {
    if (is_explicit_nan(cell)) {
      if (!column.add_failed()) return std::nullopt;
      only_text = only_text && cell == "\"nan\"";
      continue;
    }
    if (column.add(cell)) {
      only_text = only_text && is_null(cell);
      continue;
    }
    // Past the largest double, as our own files write infinity.
    const bool is_huge =
        parse_plain_number(cell).kind == PlainNumber::Kind::none && cell.find_first_of("-0123456789") == 0;
    if (!column.add(is_huge ? (cell.starts_with('-') ? "-inf" : "inf") : as_number(cell))) return std::nullopt;
    only_text = only_text && !is_huge;
  }
  if (only_text && !std::ranges::all_of(cells, is_null)) return std::nullopt;
  NumberColumn* const only = &column;
  return NumberColumn::join({&only, 1});
}

template <class Parse>
std::optional<Array> each_parsed(Cells cells, DType dtype, Parse parse) {
  Builder values(dtype);
  for (const std::string_view cell : cells) {
    if (const auto value = parse(cell)) {
      values.push(*value);
    } else if (is_null(cell) || cell == "NaN") {
      values.append_missing(1);
    } else {
      return std::nullopt;
    }
  }
  return values.pin();
}

std::optional<std::complex<double>> quoted_complex(std::string_view cell) {
  if (is_explicit_nan(cell)) return failed_number<double>;
  return cell.starts_with('"') ? parse_complex(cell.substr(1, cell.size() - 2)) : std::nullopt;
}

Array json_text(Cells cells) {
  Builder values(DType::string);
  for (const std::string_view cell : cells) {
    if (is_null(cell) || cell == "NaN") {
      values.append_missing(1);
    } else {
      values.push_text(cell.starts_with('"') ? unescaped(cell) : std::string(cell));
    }
  }
  return values.pin();
}

// Arrays of one length, as the column of all their elements. The rows that are null are left out of that.
std::optional<Array> json_tensors(Cells cells) {
  std::vector<std::string_view> elements;
  std::vector<std::size_t> rows;
  std::size_t arrays = 0;
  std::size_t length = 0;
  for (const std::string_view cell : cells) {
    rows.push_back(is_null(cell) ? Array::no_row : arrays++);
    if (is_null(cell)) continue;
    if (!cell.starts_with('[')) return std::nullopt;
    JsonScanner scanner(cell);
    scanner.array([&] { elements.push_back(scanner.value()); });
    if (arrays == 1) length = elements.size();
    if (elements.size() != arrays * length) return std::nullopt;
  }
  if (length == 0) return std::nullopt;
  std::optional<Array> tensor = json_tensor(elements, {arrays, length});
  if (!tensor || arrays == rows.size()) return tensor;
  if (rows.size() * tensor->cell_size() >
      std::max(limits::sparse_cells, limits::sparse_cells_per_byte * tensor->size()))
    return std::nullopt;
  return tensor->take(rows);
}

}  // namespace

std::optional<Array> json_tensor(Cells elements, Shape shape) {
  if (std::ranges::any_of(elements, [](std::string_view element) { return element.starts_with('{'); }))
    return std::nullopt;
  auto [flat, odd] = json_column(elements);
  shape.insert(shape.end(), flat.cell().begin(), flat.cell().end());
  if (!odd.empty() || shape.size() > limits::rank) return std::nullopt;
  // Only floats can be missing in part of a row.
  if (flat.has_missing_rows()) {
    const auto floats = flat.dtype() != DType::string ? converted_exactly(flat, DType::float64) : std::nullopt;
    if (!floats) return std::nullopt;
    flat = *floats;
  }
  return flat.reshaped(shape);
}

JsonColumn json_column(Cells cells) {
  if (auto array = json_numbers(cells)) return {*array};
  if (auto array = each_parsed(cells, DType::boolean, parse_bool)) return {*array};
  if (!std::ranges::all_of(cells, [](std::string_view cell) { return is_null(cell) || is_explicit_nan(cell); })) {
    if (auto array = each_parsed(cells, DType::complex128, quoted_complex)) return {*array};
  }
  if (auto array = json_tensors(cells)) return {*array};
  const auto is_text = [](std::string_view cell) { return cell.starts_with('"'); };
  const auto is_other = [&](std::string_view cell) { return !is_null(cell) && cell != "NaN" && !is_text(cell); };
  const auto other = std::ranges::find_if(cells, is_other);
  if (other == cells.end()) return {json_text(cells)};
  const auto text = std::ranges::find_if(cells, is_text);
  return {json_text(cells), text != cells.end() ? *std::max(text, other) : *other};
}

}  // namespace datafs::detail

// The types are `$` string, `%` float32, `#` float64, `|` int64, `^` bool and `@` uint8. Every integer is written as
// `|`, since Cogent Lab does not know `@`. A tensor's first field has its shape, and the following fields fill it
// row-major whatever their labels say.
#include "datafs/io/text/emer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "datafs/table/detail/columns.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {
namespace {

constexpr std::array<DType, 6> sigil_types = {DType::string, DType::float32, DType::float64,
                                              DType::int64,  DType::boolean, DType::uint8};

std::span<const TextField> typed_fields(const Record& record) {
  const std::size_t first = record.used() > 0 && record.fields[0].raw == "_H:" ? 1 : 0;
  return std::span(record.fields).first(record.used()).subspan(first);
}

// Takes a suffix such as `[2:0,1]` off `name`, and returns its numbers after the colon.
std::optional<Shape> take_suffix(std::string_view& name, char open, char close) {
  const std::size_t begin = name.rfind(open);
  if (begin == std::string_view::npos || !name.ends_with(close)) return std::nullopt;
  Shape numbers;
  for (const char* at = &name[begin]; at != &name.back();) {
    if (!numbers.empty() && *at != (numbers.size() == 1 ? ':' : ',')) return std::nullopt;
    const auto [end, error] = std::from_chars(at + 1, &name.back(), numbers.emplace_back());
    if (error != std::errc()) return std::nullopt;
    at = end;
  }
  if (numbers.size() < 2 || numbers.front() != numbers.size() - 1) return std::nullopt;
  name = name.substr(0, begin);
  return Shape(numbers.begin() + 1, numbers.end());
}

}  // namespace

bool is_emer_header(const Record& record, char separator) {
  const std::span<const TextField> fields = typed_fields(record);
  const bool marked = !fields.empty() && fields.size() < record.used();
  const bool typed = std::ranges::all_of(fields, [](const TextField& field) {
    return field.raw.size() > 1 && field.raw.find_first_of(emer_sigils) == 0 && field.raw[1] != ' ' &&
           field.raw[1] != field.raw[0];
  });
  if (!typed || fields.empty() || marked) return typed && marked;
  // `$price,%change` is an ordinary header, and so is one in needless quotes. A lone `#text` is a comment.
  const auto any = [&](auto test) { return std::ranges::any_of(fields, test); };
  if (any([](const TextField& field) {
        return field.quoted && field.raw.find_first_of(",;\t\"") == std::string_view::npos;
      }))
    return false;
  if (fields.size() == 1)
    return !is_comment(fields[0].raw) && fields[0].raw.find_first_of(",; ") == std::string_view::npos;
  return separator == '\t' ||
         any([](const TextField& field) { return field.raw.find_first_of("|#^") == 0 || field.raw.ends_with('>'); });
}

std::vector<TextColumn> emer_columns(const Record& header) {
  const std::span<const TextField> fields = typed_fields(header);
  std::vector<TextColumn> columns;
  for (std::size_t i = 0; i < fields.size();) {
    const std::string text = fields[i].text();
    std::string_view name = std::string_view(text).substr(1);
    const Shape cell = take_suffix(name, '<', '>').value_or(Shape());
    if (!cell.empty()) take_suffix(name, '[', ']');
    // Only the first field has the shape. The others fill the cell by position, whatever their labels say.
    const std::size_t count = count_of(cell);
    std::size_t found = 1;
    while (found < count && i + found < fields.size() &&
           fields[i + found].text().starts_with(fmt::format("{}{}[", text[0], name)))
      ++found;
    if (found != count) fail(Errc::malformed, "'{}' has shape {}, but {} fields", name, to_string(cell), found);
    columns.push_back({std::string(name), static_cast<std::size_t>(&fields[i] - header.fields.data()), cell,
                       sigil_types.at(emer_sigils.find(text[0]))});
    i += count;
  }
  return columns;
}

std::string emer_field(const std::string& name, const Array& column, std::size_t element) {
  if (is_complex(column.dtype())) fail(Errc::wrong_type, "emer's tables cannot hold the complex column '{}'", name);
  // Cogent Lab rejects a header with `@`, so that one is only read.
  const auto* type = std::ranges::find(sigil_types, column.dtype() == DType::uint8 ? DType::int64 : column.dtype());
  const char sigil =
      type != sigil_types.end() ? emer_sigils[static_cast<std::size_t>(type - sigil_types.begin())] : '|';
  const Shape& cell = column.cell();
  if (cell.empty()) return sigil + name;
  const std::string field =
      fmt::format("{}{}[{}:{}", sigil, name, cell.size(), element_name("", cell, element).substr(1));
  return element != 0 ? field : fmt::format("{}<{}:{}>", field, cell.size(), fmt::join(cell, ","));
}

}  // namespace datafs::detail

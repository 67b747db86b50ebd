#include "datafs/io/text/touching.hpp"

#include <algorithm>
#include <utility>

#include "datafs/io/text/cells.hpp"

namespace datafs::detail {
namespace {

bool is_fortran_number(std::string_view text) { return is_overflow(text) || looks_like_number(text); }

// The next number must have a point, since `0.125-100` has an exponent and `3-5` is a range.
bool starts_a_number(std::string_view text, std::size_t at) {
  const char before = text[at - 1];
  if (before == '*' || text[at] == '*') return before != text[at];
  if ((text[at] != '-' && text[at] != '+') || std::isalpha(static_cast<unsigned char>(before)) != 0) return false;
  const std::size_t after_digits = text.find_first_not_of("0123456789", at + 1);
  return after_digits != std::string_view::npos && text[after_digits] == '.';
}

void append_divided(std::vector<TextField>& fields, const TextField& field) {
  const std::size_t first = fields.size();
  std::size_t begin = 0;
  for (std::size_t at = 1; at < field.raw.size() && !field.quoted; ++at) {
    if (!starts_a_number(field.raw, at)) continue;
    fields.push_back({field.raw.substr(begin, at - begin)});
    begin = at;
  }
  fields.push_back({field.raw.substr(begin), field.quoted});
  const auto is_number = [](const TextField& piece) { return is_fortran_number(piece.raw); };
  if (begin == 0 || std::ranges::all_of(std::span(fields).subspan(first), is_number)) return;
  fields.resize(first);
  fields.push_back(field);
}

std::size_t end_of(const TextField& field, const Record& row) {
  return static_cast<std::size_t>(field.raw.data() + field.raw.size() - row.text.data());
}

std::size_t after_the_point(std::string_view number) {
  return number.size() - std::min(number.find('.'), number.size());
}

// Whether a piece of a row is written as the field in its place is.
bool is_written_like(std::string_view piece, std::string_view model) {
  if (piece.empty()) return true;
  if (piece.find_first_of(" \t") != std::string_view::npos) return false;
  if (!is_fortran_number(model)) return true;
  return is_overflow(piece) || is_missing_mark(piece) ||
         (looks_like_number(piece) && after_the_point(piece) == after_the_point(model));
}

// Empty if the row does not have that layout. It may lack its last fields.
std::vector<TextField> divided_as(const Record& layout, const Record& row) {
  const std::size_t length = end_of(row.fields.back(), row);
  std::vector<TextField> fields;
  std::size_t begin = 0;
  for (const TextField& model : layout.fields) {
    const std::size_t end = end_of(model, layout);
    if (begin == length || end > length) break;
    const std::string_view cell = row.text.substr(begin, end - begin);
    const std::string_view piece = trimmed(cell);
    const bool is_flush_right = piece.empty() || cell.ends_with(piece);
    const bool cuts_a_word = begin != 0 && piece.size() == cell.size() && row.text[begin - 1] != ' ' &&
                             (!is_fortran_number(piece) || !is_fortran_number(fields.back().raw));
    if (!is_flush_right || cuts_a_word || !is_written_like(piece, model.raw)) return {};
    fields.push_back({piece});
    begin = end;
  }
  return begin == length && !fields.front().blank() ? fields : std::vector<TextField>();
}

std::vector<const Record*> widest_rows(std::span<const Record> records) {
  const auto is_number = [](const TextField& field) { return is_fortran_number(field.raw); };
  std::vector<const Record*> rows;
  std::size_t width = 2;
  for (const Record& record : records) {
    const std::size_t size = record.fields.size();
    if (size < width || 2 * std::ranges::count_if(record.fields, is_number) <= std::ssize(record.fields)) continue;
    if (size > std::exchange(width, size)) rows.clear();
    rows.push_back(&record);
  }
  return rows;
}

}  // namespace

std::vector<TextField> divided_at_signs(const Record& record) {
  std::vector<TextField> fields;
  fields.reserve(record.fields.size());
  for (const TextField& field : record.fields) append_divided(fields, field);
  return fields;
}

Record layout_of(std::span<const Record> records) {
  const std::vector<const Record*> rows = widest_rows(records);
  const auto is_padded = [](const Record* row) { return row->text.find("  ") != std::string_view::npos; };
  const auto has_no_overflow = [](const Record* row) { return row->text.find('*') == std::string_view::npos; };
  const auto model = std::ranges::find_if(rows, has_no_overflow);
  if (model == rows.end() || std::ranges::none_of(rows, is_padded)) return {};
  const auto is_laid_out_alike = [&](const Record* row) {
    return std::ranges::equal(row->fields, (*model)->fields, [&](const TextField& field, const TextField& other) {
      return !field.quoted && end_of(field, *row) == end_of(other, **model);
    });
  };
  return std::ranges::all_of(rows, is_laid_out_alike) ? **model : Record();
}

void restore_fields(Record& row, const Record& layout, std::size_t width) {
  if (row.fields.empty() || row.fields.back().quoted) return;
  std::vector<TextField> fields = divided_as(layout, row);
  if (fields.empty()) fields = divided_at_signs(row);
  if (fields.size() <= width) row.fields = std::move(fields);
}

}  // namespace datafs::detail

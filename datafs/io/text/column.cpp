#include "datafs/io/text/column.hpp"

#include <algorithm>
#include <charconv>

#include "datafs/io/text/units.hpp"
#include "datafs/table/detail/convert.hpp"
#include "datafs/table/detail/written_nan.hpp"

namespace datafs::detail {
namespace {

using NumberKind = PlainNumber::Kind;

bool is_missing(const TextField& field) { return is_missing_mark(trimmed(field.raw)); }

// An array of what `parse` makes of each field that is not missing. Nothing if it refuses one.
template <class Parse>
std::optional<Array> parse_each(std::span<const TextField> fields, DType dtype, Parse parse) {
  Builder values(dtype);
  for (const TextField& field : fields) {
    if (is_missing(field)) {
      values.append_missing(1);
    } else if (const auto value = parse(trimmed(field.raw))) {
      values.push(*value);
    } else {
      return std::nullopt;
    }
  }
  return values.pin();
}

std::optional<Array> parse_numbers(std::span<const TextField> fields, char decimal) {
  NumberColumn column;
  for (const TextField& field : fields) {
    const auto plain = is_missing(field) ? "" : plain_form(trimmed(field.raw), decimal);
    if (!plain || !column.add(*plain)) return std::nullopt;
  }
  NumberColumn* const only = &column;
  return NumberColumn::join({&only, 1});
}

// A float32 is written as its shortest digits, so those stand for it even where they are another integer.
bool keeps_integer(DType dtype, long double integer) {
  if (dtype == DType::float64 || dtype == DType::complex128) return static_cast<double>(integer) == integer;
  const auto single = static_cast<float>(integer);
  if (single == integer) return true;
  const std::string digits = fmt::format("{}", single);
  long double written = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), written);
  return written == integer;
}

void check_integer_is_kept(DType dtype, const PlainNumber& number, std::string_view raw) {
  if (!has_nan(dtype) || (number.kind != NumberKind::integer && number.kind != NumberKind::large)) return;
  const long double integer = number.kind == NumberKind::large
                                  ? static_cast<long double>(static_cast<std::uint64_t>(number.integer))
                                  : static_cast<long double>(number.integer);
  if (!keeps_integer(dtype, integer))
    fail(Errc::wrong_type, "{0} would be rounded in {1}; if that is meant, write {0}.0", raw, to_string(dtype));
}

// `raw` is the text that gave `number`.
Item item_for(DType dtype, const PlainNumber& number, std::string_view raw) {
  constexpr double whole_numbers_are_exact_below = 0x1p53;
  if (number.kind == NumberKind::integer) return number.integer;
  if (number.kind == NumberKind::large) return static_cast<std::uint64_t>(number.integer);
  if (number.kind != NumberKind::real) return raw;
  if (is_integer(dtype) && std::isfinite(number.real) && std::abs(number.real) >= whole_numbers_are_exact_below)
    fail(Errc::wrong_type, "{} may have been rounded; for {}, write so large a number in digits alone", raw,
         to_string(dtype));
  return number.real;
}

}  // namespace

bool NumberColumn::widen(DType dtype) {
  if (values_.dtype() == dtype) return true;
  const auto wider = converted_exactly(values_.pin(), dtype);
  if (!wider) return false;
  values_ = Builder(*wider);
  if (dtype != DType::float64 || rows_of_written_nans_.empty()) return true;
  auto numbers = wider->as<std::vector<double>>();
  for (const std::size_t row : std::exchange(rows_of_written_nans_, {})) numbers[row] = written_nan;
  values_ = Builder(Array(std::move(numbers)));
  return true;
}

void NumberColumn::add_written_nan() {
  if (values_.dtype() == DType::float64) return values_.push(written_nan);
  rows_of_written_nans_.push_back(values_.rows());
  values_.append_missing(1);
}

bool NumberColumn::add(std::string_view text) {
  if (text == "nan" || text == "-nan") {
    add_written_nan();
    return true;
  }
  const PlainNumber number = parse_plain_number(text);
  if (number.kind != NumberKind::none) return add(number);
  if (is_missing_mark(text)) values_.append_missing(1);
  return is_missing_mark(text);
}

bool NumberColumn::add_failed() {
  any_ = true;
  if (!widen(DType::float64)) return false;
  values_.push(failed_number<double>);
  return true;
}

bool NumberColumn::add_other(const PlainNumber& number) {
  if (number.kind == NumberKind::real && is_nan(number.real)) {
    values_.append_missing(1);
    return true;
  }
  if (!std::exchange(any_, true) && values_.rows() == 0) {
    if (number.kind == NumberKind::real) values_ = Builder(DType::float64);
    values_.reserve(likely_rows_);
  }
  if (number.kind == NumberKind::real) {
    if (!widen(DType::float64)) return false;
    values_.push(number.real);
  } else if (number.kind == NumberKind::integer && values_.dtype() == DType::int64) {
    values_.push(number.integer);
  } else if (number.kind == NumberKind::integer && values_.dtype() == DType::float64) {
    const auto real = static_cast<double>(number.integer);
    if (std::int64_t back = 0; !convert(real, back) || back != number.integer) return false;
    values_.push(real);
  } else {
    const bool is_unsigned =
        number.kind == NumberKind::large || (number.kind == NumberKind::integer && number.integer >= 0);
    if (!is_unsigned || values_.dtype() == DType::float64 || !widen(DType::uint64)) return false;
    values_.push(static_cast<std::uint64_t>(number.integer));
  }
  return true;
}

std::optional<Array> NumberColumn::join(std::span<NumberColumn* const> parts) {
  DType dtype = std::ranges::any_of(parts, &NumberColumn::any_) ? DType::int64 : DType::float64;
  std::size_t rows = 0;
  for (const NumberColumn* part : parts) {
    dtype = std::max(dtype, part->values_.dtype());
    rows += part->values_.rows();
  }
  if (!std::ranges::all_of(parts, [&](NumberColumn* part) { return part->widen(dtype); })) return std::nullopt;
  if (parts.size() == 1) return parts.front()->values_.pin();
  Builder whole(dtype);
  whole.reserve(rows);
  for (NumberColumn* part : parts) whole.append(std::exchange(part->values_, Builder()).pin());
  return whole.pin();
}

Array NumberColumn::take() {
  if (!any_) widen(DType::float64);
  const Array numbers = std::exchange(values_, Builder()).pin();
  rows_of_written_nans_.clear();
  return numbers;
}

FieldReader::FieldReader(const TextContext& context, const Heading& heading)
    : context_(context),
      heading_(heading),
      header_has_bare_names_(!std::ranges::all_of(heading.header.fields, [](const TextField& name) {
        return name.raw.empty() || (name.quoted && reads_as_text(name.raw));
      })) {}

void FieldReader::survey(std::span<const TextField> fields) {
  bool comma = false;
  bool point = false;
  for (const TextField& field : fields) {
    if (is_missing(field)) continue;
    const bool with_comma = plain_form(trimmed(field.raw), ',').has_value();
    const bool with_point = plain_form(trimmed(field.raw), '.').has_value();
    if ((!with_comma && !with_point) || quoted_as_text(field)) return;
    comma = comma || !with_point;
    point = point || !with_comma;
  }
  comma_ = comma_ || comma;
  point_ = point_ || point;
}

bool FieldReader::quoted_as_text(const TextField& field) const {
  if (!field.quoted || !header_has_bare_names_) return false;
  if (field.raw.find(heading_.separator) != std::string_view::npos) return false;
  return heading_.separator != '\n' || field.raw.find(',') == std::string_view::npos;
}

Array FieldReader::text(std::span<const TextField> fields) const {
  const bool guarded = context_.options().guard_formulas && heading_.separator != '\t' &&
                       (heading_.separator != '\n' || context_.label.ends_with(".csv"));
  Builder values(DType::string);
  for (const TextField& field : fields) {
    const bool missing = heading_.emer ? field.blank() || (heading_.width == 1 && !field.quoted && field.raw == "NA")
                                       : is_missing_mark(field.raw) && !field.quoted;
    if (missing && !context_.options().all_text) {
      values.append_missing(1);
    } else {
      const bool unguard = guarded && field.raw.starts_with('\'') && looks_like_formula(field.raw);
      const TextField own{field.raw.substr(unguard ? 1 : 0), field.quoted};
      const bool has_doubled_quotes = own.quoted && own.raw.find('"') != std::string_view::npos;
      values.push_text(has_doubled_quotes ? std::string_view(own.text()) : own.raw);
    }
  }
  return values.pin();
}

Array FieldReader::typed(std::span<const TextField> fields, const TextColumn& column) const {
  if (column.dtype == DType::string) return text(fields);
  Builder values(*column.dtype);
  for (const TextField& field : fields) {
    const std::string_view raw = trimmed(field.raw);
    // `0,5` must not pass for a number unless the file is known to have decimal commas, nor `1,500` for 1500.
    const bool stray_comma =
        !points_in_doubt() && raw.find(',') != std::string_view::npos && raw.find('.') == std::string_view::npos;
    const std::string plain = stray_comma ? "" : plain_form(raw, points_in_doubt() ? ',' : '.').value_or("");
    const PlainNumber number = parse_plain_number(plain);
    try {
      check_integer_is_kept(*column.dtype, number, raw);
      float single = 0;
      if (is_missing(field)) {
        values.append_missing(1);
      } else if (const auto truth = parse_bool(raw)) {
        values.push_item(*truth);
      } else if (const auto complex = parse_complex(raw)) {
        values.push_item(*complex);
      } else if (column.dtype == DType::float32 &&
                 std::from_chars(plain.data(), plain.data() + plain.size(), single).ec == std::errc()) {
        values.push(single);  // by way of double it would be rounded twice
      } else {
        values.push_item(item_for(*column.dtype, number, raw));
      }
    } catch (const Error& error) {
      context_.refuse(field.raw.data(), "{}{}", column.name.empty() ? "" : "in column '" + column.name + "', ",
                      error.reason());
    }
  }
  return values.pin();
}

std::optional<Array> FieldReader::numbers(std::span<const TextField> fields, const std::string& name) const {
  if (const auto decimal = context_.options().decimal) return parse_numbers(fields, *decimal);
  const auto with_point = parse_numbers(fields, '.');
  const auto with_comma = parse_numbers(fields, ',');
  if (!with_comma || (with_point && *with_point == *with_comma)) return with_point;
  const TextField& marked = *std::ranges::find_if(
      fields, [](const TextField& field) { return field.raw.find_first_of(",.") != std::string_view::npos; });
  if (with_point && marked.raw.find('.') != std::string_view::npos && !points_in_doubt()) return with_point;
  if (heading_.separator == ',') {  // where "4,8" is as likely a list
    if (with_point && point_) return with_point;
    ++context_.numbers_as_text;
    context_.warn(marked.raw.data(),
                  "column '{}' is read as text; if '{}' is a number, name its decimal mark with TextOptions::decimal",
                  name, marked.raw);
    return text(fields);
  }
  if (!with_point) return with_comma;
  const bool usual_comma = heading_.separator == ';' && !point_;
  if (marked.raw.find(',') != std::string_view::npos && (comma_ != point_ || usual_comma))
    return point_ ? with_point : with_comma;
  context_.refuse(marked.raw.data(), "in column '{}', '{}' may have decimals or thousands", name, marked.raw);
}

void FieldReader::warn_if_mostly_numbers(std::span<const TextField> fields, const std::string& name) const {
  const TextField* odd = nullptr;
  std::ptrdiff_t balance = 0;
  bool padded = false;
  for (const TextField& field : fields) {
    const std::string_view raw = trimmed(field.raw);
    if (is_missing_among_numbers(raw)) continue;
    const std::optional<Quantity> quantity = as_quantity(raw);
    const bool number = looks_like_number(raw) || (quantity && raw.starts_with(quantity->unit));  // as money has it
    balance += number ? 1 : -1;
    padded = padded || (raw.starts_with('0') && parse_plain_number(raw).kind == NumberKind::inexact);
    if (!number && odd == nullptr) odd = &field;
  }
  if (odd != nullptr && balance >= 0) {
    ++context_.numbers_as_text;
    context_.warn(odd->raw.data(), "column '{}' is read as text, because '{}' is not a number", name,
                  odd->raw.substr(0, 40));
  } else if (odd == nullptr && balance > 0 && !padded) {
    ++context_.numbers_as_text;
    context_.warn(std::ranges::find_if_not(fields, is_missing)->raw.data(),
                  "column '{}' is read as text, because no one type and decimal mark keeps all its numbers exact",
                  name);
  }
}

void FieldReader::warn_of_lost_numbers(std::span<const TextField> fields, const std::string& name) const {
  const auto is_lost = [](const TextField& field) {
    return !is_missing(field) && (is_overflow(field.raw) || is_spreadsheet_error(field.raw));
  };
  const auto first = std::ranges::find_if(fields, is_lost);
  if (first == fields.end()) return;
  const auto count = std::ranges::count_if(fields, is_lost);
  context_.warn(first->raw.data(), "in column '{}', '{}' is read as missing{}", name, abridged(first->raw, 40),
                count > 1 ? fmt::format(", as are {} more such cells", count - 1) : "");
}

std::optional<Array> FieldReader::values(std::span<const TextField> fields, const std::string& name) const {
  if (auto found = numbers(fields, name)) return found;
  if (auto found = parse_each(fields, DType::boolean, parse_bool)) return found;
  return parse_each(fields, DType::complex128, parse_complex);
}

// Values among which `None` and the like are missing, and which may all have one unit.
std::optional<Pinned> FieldReader::dressed_values(std::span<const TextField> fields, const std::string& name) const {
  std::vector<TextField> bare;
  std::optional<std::string_view> unit;
  for (const TextField& field : fields) {
    const std::string_view raw = trimmed(field.raw);
    if (is_missing_among_numbers(raw)) {
      bare.push_back({raw.substr(0, 0)});
      continue;
    }
    const Quantity quantity = as_quantity(raw).value_or(Quantity{raw, ""});
    if (quantity.unit.empty() && reads_as_text(raw)) return std::nullopt;
    if (unit && quantity.unit != *unit && !quantity.unit.empty() && !unit->empty())
      context_.warn(raw.data(), "column '{}' is read as text, because it has both {} and {}", name, *unit,
                    quantity.unit);
    if (unit && quantity.unit != *unit) return std::nullopt;
    unit = quantity.unit;
    bare.push_back({quantity.number});
  }
  const std::optional<Array> array = unit ? values(bare, name) : std::nullopt;
  if (!unit || !array || array->dtype() == DType::string) return std::nullopt;
  warn_of_lost_numbers(fields, name);
  Pinned value = Pinned::value("", *array);
  if (!unit->empty()) value.set_meta(Meta::Object{{"unit", *unit}});
  return value;
}

std::optional<Array> FieldReader::read_part(std::span<const TextField> fields) const {
  if (std::ranges::all_of(fields, [](const TextField& field) { return !field.quoted && is_missing(field); }))
    return Array::blank(DType::float64, fields.size());
  std::ptrdiff_t balance = 0, left = std::ssize(fields);
  for (const TextField& field : fields) {
    if (std::abs(balance) > left--) break;  // the rest cannot turn it
    const std::string_view raw = trimmed(field.raw);
    if (!is_missing_among_numbers(raw)) balance += reads_as_text(raw) ? 1 : -1;
  }
  if (balance > 0) return text(fields);
  if (balance == 0 || std::ranges::any_of(fields, [&](const TextField& field) { return quoted_as_text(field); }))
    return std::nullopt;
  return parse_each(fields, DType::boolean, parse_bool);
}

Pinned FieldReader::read(std::span<const TextField> fields, const TextColumn& column) const {
  if (context_.options().all_text) return Pinned::value("", text(fields));
  if (column.dtype) return Pinned::value("", typed(fields, column));
  const bool quoted =
      std::ranges::any_of(fields, [&](const TextField& field) { return quoted_as_text(field) && !field.raw.empty(); });
  const bool bare_number =
      std::ranges::any_of(fields, [](const TextField& field) { return !field.quoted && looks_like_number(field.raw); });
  const bool only_empty = std::ranges::all_of(fields, is_missing) &&
                          std::ranges::any_of(fields, [&](const TextField& field) { return quoted_as_text(field); });
  if ((quoted && !bare_number) || only_empty) return Pinned::value("", text(fields));
  if (const auto found = values(fields, column.name)) return Pinned::value("", *found);
  if (auto found = dressed_values(fields, column.name)) return std::move(*found);
  warn_if_mostly_numbers(fields, column.name);
  return Pinned::value("", text(fields));
}

}  // namespace datafs::detail

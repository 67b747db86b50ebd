#include "datafs/io/text/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "datafs/io/text/units.hpp"

namespace datafs::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool is_bare_exponent(std::string_view text) {
  return text.size() == 4 && (take(text, "-") || take(text, "+")) && text[0] != '0' && take_digits(text).size() == 3;
}

// As most words, dates and times show at once. Only `inf` and `nan` begin with a letter.
bool is_plainly_no_number(std::string_view text) {
  if (text.empty()) return true;
  const char lower = static_cast<char>(text.front() | ' ');
  if (lower >= 'a' && lower <= 'z') return lower != 'i' && lower != 'n';
  const bool is_date = text.size() > 7 && text[4] == '-' && is_digit(text[6]) && text[7] == '-';
  return is_date || text.find(':') != std::string_view::npos;
}

template <class T>
std::errc parse_all(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const char* begin = text.data();
  const char* end = begin + text.size();
  while (begin != end) {
    if (*begin == ' ' || *begin == '\t') {
      ++begin;
    } else if (end[-1] == ' ' || end[-1] == '\t') {
      --end;
    } else if (end - begin > 1 && is_no_break_space(begin)) {
      begin += 2;
    } else if (end - begin > 1 && is_no_break_space(end - 2)) {
      end -= 2;
    } else {
      break;
    }
  }
  return {begin, end};
}

bool is_missing_mark(std::string_view text) {
  static constexpr std::array<std::string_view, 12> marks = {"NA",   "N/A",  "n/a",  "NaN",  "nan",  "-nan",
                                                             "-NaN", "null", "NULL", "#N/A", "<NA>", "NAN"};
  if (text.empty()) return true;
  const bool begins_as_one = text[0] == 'N' || text[0] == 'n' || text[0] == '-' || text[0] == '#' || text[0] == '<';
  return text.size() <= 4 && begins_as_one && std::ranges::find(marks, text) != marks.end();
}

bool is_overflow(std::string_view text) {
  return text.size() > 1 && (text[0] == '*' || text[0] == '#') &&
         text.find_first_not_of(text[0]) == std::string_view::npos;
}

bool is_spreadsheet_error(std::string_view text) {
  // Excel's in English, German, French and Spanish, and those of Google Sheets.
  static constexpr std::array<std::string_view, 25> errors = {
      "#DIV/0!",  "#VALUE!",  "#REF!",   "#NAME?", "#NUM!",     "#NULL!",  "#SPILL!",  "#CALC!", "#ERROR!",
      "#NV",      "#WERT!",   "#BEZUG!", "#ZAHL!", "#VALEUR!",  "#NOM?",   "#NOMBRE!", "#NUL!",  "#N/D",
      "#¡DIV/0!", "#¡VALOR!", "#¡REF!",  "#¡NUM!", "#¿NOMBRE?", "#¡NULO!", "#N/A"};
  if (text.starts_with('#')) return std::ranges::find(errors, text) != errors.end();
  return take(text, "Err:") && take_digits(text).size() == 3 && text.empty();  // LibreOffice's
}

bool is_missing_among_numbers(std::string_view text) {
  return is_missing_mark(text) || text == "None" || text == "-" || text == "[N/A]" || text == "[Not Supported]" ||
         is_overflow(text) || is_spreadsheet_error(text);
}

PlainNumber parse_plain_number(std::string_view text) {
  using NumberKind = PlainNumber::Kind;
  PlainNumber number;
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  std::string_view rest = text;
  const bool negative = take(rest, "-");
  const std::string_view digits = take_digits(rest);
  if (rest.empty() && !digits.empty() && text != "-0") {
    std::uint64_t large = 0;
    if (digits.size() > 1 && digits.front() == '0') return {NumberKind::inexact};
    if (parse_all(text, number.integer) == std::errc()) return {NumberKind::integer, number.integer};
    return parse_all(text, large) == std::errc() ? PlainNumber{NumberKind::large, static_cast<std::int64_t>(large)}
                                                 : PlainNumber{NumberKind::inexact};
  }
  const std::errc error = parse_all(text, number.real);
  if (error == std::errc()) number.kind = NumberKind::real;
  if (error == std::errc::result_out_of_range && text.find('-', 1) != std::string_view::npos)
    return {NumberKind::real, 0, negative ? -0.0 : 0.0};
  return number;
}

std::optional<bool> parse_bool(std::string_view text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  return std::nullopt;
}

std::optional<std::complex<double>> parse_complex(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j')) return std::nullopt;
  double real = 0;
  double imag = 0;
  const auto [end, error] = std::from_chars(text.data(), &text.back(), real);
  std::string_view rest(end, &text.back());
  const bool has_sign = rest.starts_with('-') || (take(rest, "+") && !rest.starts_with('-'));
  if (error != std::errc() || !has_sign || parse_all(rest, imag) != std::errc()) return std::nullopt;
  return std::complex(real, imag);
}

std::optional<std::string> plain_form(std::string_view text, char decimal) {
  std::string plain = take(text, "-") || take(text, "−") ? "-" : "";
  if (plain.empty()) take(text, "+");
  if (parse_plain_number(text).kind == PlainNumber::Kind::real &&
      std::isalpha(static_cast<unsigned char>(text.front())) != 0) {
    return plain.append(text);  // inf
  }
  const std::string_view first = take_digits(text);
  plain += first;
  const std::array<std::string_view, 7> group_marks = {
      decimal == '.' ? "," : ".", " ", "\u00A0", "\u202F", "\u2009", "'", "’"};
  const auto* mark = std::ranges::find_if(group_marks, [&](std::string_view m) { return text.starts_with(m); });
  while (mark != group_marks.end() && take(text, *mark)) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3 || first.empty() || first.size() > 3 || first.front() == '0') return std::nullopt;
    plain += group;
  }
  std::string_view fraction;
  if (take(text, {&decimal, 1})) {
    fraction = take_digits(text);
    if (fraction.empty() && decimal == ',') return std::nullopt;
    plain.append(".").append(fraction);
  }
  if (text.find_first_of("eE") == 0 || (text.find_first_of("dD") == 0 && text.find_first_of("+-") == 1)) {
    plain.append("e").append(text.substr(1));
  } else if (first.size() <= 1 && fraction.size() >= 3 && is_bare_exponent(text)) {
    plain.append("e").append(text);
  } else if (!text.empty()) {
    return std::nullopt;
  }
  return parse_plain_number(plain).kind != PlainNumber::Kind::none ? std::optional(plain) : std::nullopt;
}

bool looks_like_number(std::string_view text) {
  if (is_plainly_no_number(text)) return false;
  return !is_missing_mark(text) && (parse_plain_number(text).kind != PlainNumber::Kind::none || plain_form(text, '.') ||
                                    plain_form(text, ',') || parse_complex(text));
}

WordCount count_words(std::string_view text) {
  constexpr std::string_view between = " \t,;|=()[]{}";
  constexpr std::size_t most_looked_at = 4096;
  text = text.substr(0, most_looked_at);
  WordCount count;
  for (std::size_t at = 0; (at = text.find_first_not_of(between, at)) != std::string_view::npos;) {
    const std::string_view piece = text.substr(at, text.find_first_of(between, at) - at);
    ++(looks_like_number(piece.substr(0, piece.size() - (piece.ends_with(':') ? 1 : 0))) ? count.numbers : count.words);
    at += piece.size();
  }
  return count;
}

bool reads_as_text(std::string_view text) {
  if (is_missing_mark(text) || parse_bool(text)) return false;
  return is_plainly_no_number(text) || (!looks_like_number(text) && !as_quantity(text));
}

bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of('\'');
  return first != std::string_view::npos && std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

}  // namespace datafs::detail

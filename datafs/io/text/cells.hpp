// What one field of delimited text means.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace datafs::detail {

inline constexpr std::string_view no_break_space = "\u00A0";
/// `at` must have two bytes.
inline bool is_no_break_space(const char* at) { return at[0] == '\xC2' && at[1] == '\xA0'; }

/// Without the spaces, no-break spaces and tabs around it.
std::string_view trimmed(std::string_view text);

/// Empty, `NA`, `N/A`, `NaN`, `null`, `#N/A` and the like.
bool is_missing_mark(std::string_view text);
/// The asterisks of Fortran, or the `####` of a spreadsheet, in place of a number that was too wide.
bool is_overflow(std::string_view text);
/// Such as `#DIV/0!`.
bool is_spreadsheet_error(std::string_view text);
/// Any of those three, or what else is text in a column of text: `None`, `-` and `[N/A]`.
bool is_missing_among_numbers(std::string_view text);

/// A number as C writes it.
struct PlainNumber {
  enum class Kind {
    none,
    integer,
    large,  ///< Fits only in uint64; `integer` holds its bits.
    real,
    inexact,  ///< Digits that no number keeps: `007`, or an integer past 64 bits.
  };
  Kind kind = Kind::none;
  std::int64_t integer = 0;
  double real = 0;
};

PlainNumber parse_plain_number(std::string_view text);
std::optional<bool> parse_bool(std::string_view text);
/// `1+2j`, perhaps in brackets.
std::optional<std::complex<double>> parse_complex(std::string_view text);

/// A number as people write it, with this decimal mark, rewritten for `parse_plain_number`. The other mark, a space or
/// an apostrophe may group thousands; `−` is a minus, and Fortran's exponent has a `D`
/// or, with three digits, no letter.
std::optional<std::string> plain_form(std::string_view text, char decimal);
/// Whether `text` is a number in any of those ways.
bool looks_like_number(std::string_view text);

/// Of what lies between spaces, separators, brackets and `=`.
struct WordCount {
  std::size_t numbers = 0;
  std::size_t words = 0;
};
/// Of the first 4 KiB.
WordCount count_words(std::string_view text);

/// Whether an unquoted `text` could only ever be read as that text.
bool reads_as_text(std::string_view text);

/// Whether a spreadsheet would run `text`, perhaps once the `'`s before it are taken off.
bool looks_like_formula(std::string_view text);

}  // namespace datafs::detail

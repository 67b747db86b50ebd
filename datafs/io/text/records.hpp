// Delimited text as records of fields, with CSV's quoting whatever the separator.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace datafs::detail {

struct TextField {
  std::string_view raw;  // trimmed, or what is between the quotes
  bool quoted = false;

  /// With doubled quotes undone.
  std::string text() const;
  bool blank() const { return raw.empty() && !quoted; }
};

struct Record {
  std::string_view text;  // without its line end
  std::vector<TextField> fields;
  bool open_quote = false;  // it runs to the end of the text

  /// How many fields are not empty, and how many there are up to the last of those.
  std::size_t filled() const;
  std::size_t used() const;
  /// Nothing but separators and spaces.
  bool blank() const;
};

/// A separator that is any run of spaces, tabs, parentheses and commas.
inline constexpr char spaces_and_parentheses = '\1';

/// Takes the next line off `text`, and returns it without its end: LF, CRLF or CR.
std::string_view take_line(std::string_view& text);
/// Takes the next record off `text`, which must not be empty. The separator `' '` is any run of spaces and tabs, and
/// `'\n'` is none.
void take_record(std::string_view& text, char separator, Record& record);
/// Reads the first field of `text`, and returns where its separator or the line's end is. Null if a quote never closes.
const char* parse_field(std::string_view text, char separator, TextField& field);
/// Whether a line starts with `#` or `@`, and not with a spreadsheet's error such as `#N/A`.
bool is_comment(std::string_view line);
/// Whether it is only a line drawn with `-`, `=` and the like.
bool is_rule(std::string_view line);
/// Takes off a comment that follows a number, as in `1 2 # note`, if that leaves `width` fields or that is not given.
void drop_trailing_comment(Record& record, char separator, std::optional<std::size_t> width);
/// The number, from 1, of the line of `text` that `at` points into.
std::size_t line_number(std::string_view text, const char* at);

}  // namespace datafs::detail

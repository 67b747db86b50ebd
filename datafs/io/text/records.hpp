// Delimited text as records of fields, with CSV's quoting whatever the separator.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace datafs::detail {

struct Field {
  std::string_view raw;  // trimmed, or what is between the quotes
  bool quoted = false;

  /// With doubled quotes undone.
  std::string text() const;
  bool blank() const { return raw.empty() && !quoted; }
};

struct Record {
  std::string_view text;  // without its line end
  std::vector<Field> fields;
  bool open_quote = false;  // it runs to the end of the text

  /// How many fields are not empty, and how many there are up to the last of those.
  std::size_t filled() const;
  std::size_t used() const;
  /// Nothing but separators and spaces.
  bool blank() const;
};

/// Takes the next line off `text`, and returns it without its end: LF, CRLF or CR.
std::string_view take_line(std::string_view& text);
/// Takes the next record off `text`, which must not be empty. The separator `' '` is any run of spaces and tabs, and
/// `'\n'` is none.
void take_record(std::string_view& text, char separator, Record& record);
/// Whether a line starts with `#` or `@`.
bool is_comment(std::string_view line);
/// The number, from 1, of the line of `text` that `at` points into.
std::size_t line_number(std::string_view text, const char* at);

}  // namespace datafs::detail

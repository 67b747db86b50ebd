// How a block of rows is written and named, and finding that for the first block of a text.
#pragma once

#include "datafs/io/text/context.hpp"
#include "datafs/io/text/emer.hpp"

namespace datafs::detail {

struct Heading {
  char separator = '\n';
  std::size_t width = 0;
  /// The header as it stands in the text; without fields if there is none, or it was in a comment.
  Record header;
  std::vector<TextColumn> columns;
  bool emer = false;
  /// For each field, whether the rows have mostly numbers there. Empty if that is not known.
  std::vector<bool> holds_values;
  /// For each field, or empty.
  std::vector<std::string> units;
  /// The field that is a date and a time, with a space between them although spaces separate fields.
  std::optional<std::size_t> date_field;
  /// The names of columns that come first, and have one value for each block.
  std::vector<std::string> keys;
  /// A row that shows where each field ends, if they have fixed widths.
  Record layout;

  /// Takes a row off `text`, without its trailing comment.
  void take_row(std::string_view& text, Record& row) const;
  /// Whether a record has the width, but for empty fields at its end.
  bool fits(const Record& record) const { return record.fields.size() >= width && record.used() <= width; }
  /// Whether a record fits, and has no word where the rows have numbers.
  bool has_shape_of_rows(const Record& record) const;
  std::size_t value_fields() const;
  bool has_names() const;
};

/// A heading of these names, with spaces between the fields.
Heading heading_named(const std::vector<std::string>& names, char separator = ' ');

struct FirstHeading {
  Heading heading;
  std::vector<std::string> preamble;
  /// The lines above the table as they stand in the text, without those that the options skip.
  std::string_view titles;
  /// The line of the preamble that gave the names, if any did.
  std::optional<std::size_t> naming_line;
  /// That line or the header as it stands in the text, if it may as well be a title.
  std::string_view possible_title;
  /// The row of units as it stands in the text.
  std::string_view units_line;
  /// The rows, and whatever lies among them.
  std::string_view body;
};

/// `text` is the context's, or its end. Without a `separator`, that is found too.
FirstHeading find_heading(const TextContext& context, std::string_view text, std::optional<char> separator);

}  // namespace datafs::detail

// The quick way to read a row, which most rows of a large text take: its numbers are parsed as they are found.
#pragma once

#include <span>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/records.hpp"

namespace datafs::detail {

struct UsualField {
  /// Which of the two the row is to have here.
  bool is_text = false;
  PlainNumber number;
  TextField text;
};

/// Takes a line off `text` if it has just these fields, and says whether it did. An empty number is NaN.
bool take_usual_row(std::string_view& text, char separator, std::span<UsualField> fields);

}  // namespace datafs::detail

// Tables as text.
#pragma once

#include "datafs/io/text.hpp"

namespace datafs::detail {

/// A table's text is its header, its rows in any number of runs, and its footer. Adding rows to a table changes
/// none of the text before the footer.
class TextWriter {
 public:
  TextWriter(const Table& table, TextFormat format) : TextWriter(table, format, {0, table.rows()}) {}
  /// For a slice of a table, which alone is loaded. `rows` counts from its beginning.
  TextWriter(const Table& table, TextFormat format, RowRange slice);

  std::string header() const;
  std::string rows(std::size_t begin, std::size_t end) const;
  void append_rows(Buffer& out, std::size_t begin, std::size_t end) const;
  std::string footer() const;
  /// How many rows have so many fields, by default those of a run of a handy size. At least one.
  std::size_t run_length(std::size_t fields = 16384) const;

 private:
  class Field;
  void append_text(std::string& out, std::string_view text, bool is_name) const;
  void append_element(std::string& out, const Array& array, std::size_t i, bool is_missing) const;

  Table table_;
  std::size_t first_row_, all_rows_;
  TextFormat format_;
  std::vector<std::string> fields_;  // the name of each element of each column
  bool only_text_ = true;
};

}  // namespace datafs::detail

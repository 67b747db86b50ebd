// Tables as text.
#pragma once

#include "datafs/io/text.hpp"

namespace datafs::detail {

/// A table's text is its header, its rows in any number of runs, and its footer. Adding rows to a table changes
/// none of the text before the footer.
class TextWriter {
 public:
  TextWriter(const Table& table, TextFormat format);

  std::string header() const;
  std::string rows(std::size_t begin, std::size_t end) const;
  std::string footer() const;
  /// How many rows make a run of a handy size.
  std::size_t run_length() const;

 private:
  void append_text(std::string& out, std::string_view text, bool is_name) const;

  Table table_;
  TextFormat format_;
  std::vector<std::string> fields_;  // the name of each element of each column
  bool only_text_ = true;
};

}  // namespace datafs::detail

// Finding where a table begins in delimited text, and how it is written.
#pragma once

#include "datafs/io/text/context.hpp"
#include "datafs/io/text/emer.hpp"

namespace datafs::detail {

struct Dialect {
  char separator = '\n';
  std::size_t width = 0;
  std::vector<std::string> preamble;
  /// The header as it stands in the text; without fields if there is none, or it was in a comment.
  Record header;
  std::vector<TextColumn> columns;
  bool emer = false;
  /// Whether a last line that is cut short is an error, and not a kill.
  bool strict = false;
  /// Whether the first field holds text, so that a row may start with `#` or `@`.
  bool starts_with_text = false;
  bool all_text = false;
  /// The rows, and whatever lies among them.
  std::string_view body;
};

Dialect find_dialect(const TextContext& context);

}  // namespace datafs::detail

#pragma once

#include "datafs/io/disk/input.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/text/emer.hpp"
#include "datafs/io/text/write.hpp"

namespace datafs::detail {

/// Delimited text as a table, and the lines above it.
struct ParsedText {
  Table table;
  std::vector<std::string> preamble;
};

/// The table that some text is meant for. Its columns keep their types, and no line may be cut short.
struct TextModel {
  /// Whether the text has only rows, with the model's fields in the model's order.
  bool headless = false;
  TextStyle style = TextStyle::tsv;
  std::vector<TextColumn> columns;
  std::size_t width = 0;
  std::string header;  // as it would be written
};

/// Finds encoding, separator, header and types from the content; docs/text.md has the rules. `label` is for warnings.
ParsedText parse_text(const Bytes& bytes, const std::string& label, const Import& import,
                      const TextModel* model = nullptr);
/// `parse_text` as a directory, with the preamble in its metadata.
Pinned read_text(const InputFile& file);

}  // namespace datafs::detail

#pragma once

#include "datafs/io/disk/input.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/text/context.hpp"
#include "datafs/io/text/emer.hpp"
#include "datafs/io/text/write.hpp"

namespace datafs::detail {

/// The table that some text is meant for. Its columns keep their types, and no line may be cut short.
struct TextModel {
  /// Whether the text has only rows, with the model's fields in the model's order.
  bool headless = false;
  TextStyle style = TextStyle::tsv;
  std::vector<TextColumn> columns;
  std::size_t width = 0;
  std::string header;  // as it would be written
};

/// One block, in which no line may be skipped. `label` is for warnings.
Table parse_text(const Bytes& bytes, const std::string& label, const Import& import, const TextModel& model);
/// A directory of columns, by the rules in docs/text.md, with the lines that are no rows in its metadata.
Pinned read_text(const InputFile& file);

using LinesReader = std::function<Pinned(const DecodedText& text, const std::string& label, const Import& import)>;
/// Calls `read` with the file's text, or with as much of it as `TextOptions::first_rows` takes.
Pinned read_lines(const InputFile& file, const LinesReader& read);

}  // namespace datafs::detail

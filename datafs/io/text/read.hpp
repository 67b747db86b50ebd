#pragma once

#include "datafs/io/detail/input.hpp"

namespace datafs::detail {

/// Delimited text as a table, and the lines above it.
struct ParsedText {
  Table table;
  std::vector<std::string> preamble;
};

/// Finds encoding, separator, header and types from the content; docs/text.md has the rules. `label` is for warnings.
ParsedText parse_text(const Bytes& bytes, const std::string& label, const Import& import);
/// Words that a person has typed, as a value of this type or else of the type that they look like.
Array parse_words(const std::vector<std::string>& words, std::optional<DType> dtype);
/// `parse_text` as a lazy directory, with the preamble in its metadata.
Pinned import_text(const FilePtr& file, const Import& import);

}  // namespace datafs::detail

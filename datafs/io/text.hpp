// Tables, elements and metadata as text, and back. docs/text.md has the rules.
#pragma once

#include <optional>

#include "datafs/base/strings.hpp"
#include "datafs/io/sink.hpp"
#include "datafs/table/elements.hpp"
#include "datafs/table/table.hpp"

namespace datafs {

enum class TextStyle {
  tsv,
  csv,
  bare,  ///< TSV without a header; a lone string is written as it is.
  json,  ///< An array of row objects.
  emer,  ///< TSV whose header gives types and shapes.
};

struct TextFormat {
  TextStyle style = TextStyle::tsv;
  /// As in `SaveOptions`.
  bool guard_formulas = true;
};

/// Throws `Errc::wrong_type` for a column that the style cannot hold.
void write_text(const Table& table, TextFormat format, Sink& sink);
/// The two parts of that, for printing a table that grows. Not for JSON, which also has an end.
std::string header_text(const Table& table, TextFormat format = {});
std::string rows_text(const Table& table, TextFormat format = {});

/// Words that a person has typed, as a value of this type or else of the type that they look like.
Array parse_words(const std::vector<std::string>& words, std::optional<DType> dtype);

/// Strict JSON. What that cannot say is an object: `{"$float": "nan"}`, or "inf" or "-inf".
std::string to_json(const Meta& meta);
/// Throws `Errc::malformed`, or `Errc::too_large` past the depth limit.
Meta parse_json(std::string_view text);
/// What a person means by typing `text` as metadata: JSON, `nan` or `inf`, or else the text itself.
Meta parse_json_or_text(std::string_view text);
/// The reverse: text is bare unless it would then read as something else.
std::string to_json_or_text(const Meta& meta);

}  // namespace datafs

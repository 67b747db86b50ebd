// `Meta` as strict JSON. What JSON cannot say is an object: `{"$float": "nan"}`, or "inf" or "-inf". A lone key of
// the user's that looks like that one gains another `$`.
#pragma once

#include <functional>

#include "datafs/store/meta.hpp"

namespace datafs::detail {

void append_json(std::string& out, const Meta& meta);
void append_json_string(std::string& out, std::string_view utf8);
std::string to_json(const Meta& meta);

/// Lists that may be too long to keep as they are: those under `key`, within `depth` lists and objects.
struct LongLists {
  std::size_t depth = 0;
  std::string_view key;
  /// Called in place of adding each element.
  std::function<void(Meta::List& list, Meta element)> add;
};

/// Throws `Errc::malformed`, or `Errc::too_large` past the depth limit.
Meta parse_json(std::string_view text, const LongLists& long_lists = {});
/// What a person means by typing `text` as metadata: JSON, `nan` or `inf`, or else the text itself.
Meta parse_json_or_text(std::string_view text);
/// The reverse: text is bare unless it would then read as something else.
std::string to_json_or_text(const Meta& meta);

}  // namespace datafs::detail

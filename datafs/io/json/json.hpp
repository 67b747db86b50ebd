// `Meta` as strict JSON. What JSON cannot say is an object: `{"$float": "nan"}`, or "inf" or "-inf". A lone key of
// the user's that looks like that one gains another `$`.
#pragma once

#include <functional>

#include "datafs/io/text.hpp"

namespace datafs::detail {

void append_json(std::string& out, const Meta& meta);
void append_json_string(std::string& out, std::string_view utf8);

/// Lists that may be too long to keep as they are: those under `key`, within `depth` lists and objects.
struct LongLists {
  std::size_t depth = 0;
  std::string_view key;
  /// Called in place of adding each element.
  std::function<void(Meta::List& list, Meta element)> add;
};

/// Throws `Errc::malformed`, or `Errc::too_large` past the depth limit.
Meta parse_long_json(std::string_view text, const LongLists& long_lists);

}  // namespace datafs::detail

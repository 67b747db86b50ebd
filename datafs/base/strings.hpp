// Text from outside, for those who show it or match it.
#pragma once

#include <string>
#include <string_view>

#include "datafs/base/cxx20.hpp"

namespace datafs {

bool is_utf8(std::string_view text);
/// `text` with control characters and bad bytes as backslash escapes, safe for a terminal.
std::string printable(std::string_view text);
/// `printable`, with the middle of a long text left out, so that a message never echoes a whole input.
std::string abridged(std::string_view text, std::size_t most_bytes = 1500);

/// Whether it has `*`, `?` or `[`.
bool has_wildcard(std::string_view pattern);
/// The same, or whether it has `{` and then a comma: whether it is for `Files::glob`.
bool is_glob(std::string_view pattern);
/// Shell matching of one name: `*`, `?` and `[…]`; a leading dot must be spelled out.
bool matches(const std::string& pattern, const std::string& name);

}  // namespace datafs

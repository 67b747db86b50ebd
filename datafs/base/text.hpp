// UTF-8, and text that is safe to show.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "datafs/base/strings.hpp"

namespace datafs::detail {

/// Takes one code point off the front of `text`, which must not be empty. A bad byte is taken alone and gives nothing.
std::optional<char32_t> take_code_point(std::string_view& text);
/// Returns false, adding nothing, for a surrogate or a number past U+10FFFF.
bool append_code_point(std::string& text, char32_t point);
bool is_ascii(std::string_view text);
std::size_t count_code_points(std::string_view utf8);
/// Where the character begins that has the byte at `offset`.
std::size_t character_start(std::string_view utf8, std::size_t offset);
bool is_control(char32_t point);

/// Copies `text`, passing each byte of a control character, a bad sequence or `also` through `escape`.
std::string escaped(std::string_view text, char32_t also, const std::function<std::string(unsigned char)>& escape);

/// Prints `message` to stderr, as the library's.
void print_warning(std::string_view message);

}  // namespace datafs::detail

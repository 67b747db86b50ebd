// UTF-8, and what makes a name legal.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace datafs::detail {

inline constexpr std::string_view sidecar_name = ".datafs.json";
inline constexpr std::string_view npy_suffix = ".npy";

/// Takes one code point off the front of `text`, which must not be empty. A bad byte is taken alone and gives nothing.
std::optional<char32_t> take_code_point(std::string_view& text);
/// Returns false, adding nothing, for a surrogate or a number past U+10FFFF.
bool append_code_point(std::string& text, char32_t point);
bool is_utf8(std::string_view text);
std::size_t count_code_points(std::string_view utf8);

/// `text` with control characters and bad bytes as backslash escapes, safe for a terminal.
std::string printable(std::string_view text);

/// `printable`, with the middle of a long text left out, so that a message never echoes a whole input.
std::string abridged(std::string_view text, std::size_t most_bytes = 1500);

/// Throws `Errc::bad_name` unless a node may have this name.
void check_name(std::string_view name);
/// `name` itself if it is legal; otherwise with `%XX` escapes, and cut to length.
std::string legal_name(std::string_view name);

bool has_wildcard(std::string_view pattern);
/// Shell matching of one name: `*`, `?` and `[…]`; a leading dot must be spelled out.
bool matches(const std::string& pattern, const std::string& name);

/// Prints `message` to stderr, as the library's.
void print_warning(std::string_view message);

}  // namespace datafs::detail

#include "datafs/base/text.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <utf8.h>

#include <algorithm>
#include <clocale>
#include <utility>

namespace datafs::detail {

std::optional<char32_t> take_code_point(std::string_view& text) {
  constexpr std::size_t longest_sequence = 4;
  const char* at = text.data();
  const bool is_bad = (*at & 0x80) != 0 && utf8::find_invalid(at, at + std::min(text.size(), longest_sequence)) == at;
  if (is_bad) {
    text.remove_prefix(1);
    return std::nullopt;
  }
  const char32_t point = utf8::unchecked::next(at);
  text.remove_prefix(static_cast<std::size_t>(at - text.data()));
  return point;
}

bool append_code_point(std::string& text, char32_t point) try {
  utf8::append(point, std::back_inserter(text));
  return true;
} catch (const utf8::invalid_code_point&) {
  return false;
}

bool is_ascii(std::string_view text) {
  unsigned char all_bits = 0;
  for (const char byte : text) all_bits |= static_cast<unsigned char>(byte);
  return all_bits < 0x80;
}

std::size_t count_code_points(std::string_view utf8) {
  return is_ascii(utf8) ? utf8.size() : static_cast<std::size_t>(utf8::unchecked::distance(utf8.begin(), utf8.end()));
}

std::size_t character_start(std::string_view utf8, std::size_t offset) {
  const char* at = utf8.data() + offset + 1;
  utf8::unchecked::prior(at);
  return static_cast<std::size_t>(at - utf8.data());
}

bool is_control(char32_t point) { return point < 0x20 || (point >= 0x7F && point < 0xA0); }

std::string escaped(std::string_view text, char32_t also, const std::function<std::string(unsigned char)>& escape) {
  std::string out;
  while (!text.empty()) {
    const std::string_view before = text;
    const auto point = take_code_point(text);
    const std::string_view bytes = before.substr(0, before.size() - text.size());
    if (point && !is_control(*point) && *point != also) {
      out += bytes;
    } else {
      for (const char byte : bytes) out += escape(static_cast<unsigned char>(byte));
    }
  }
  return out;
}

void print_warning(std::string_view message) {
  std::fputs(fmt::format("datafs: {}\n", abridged(message)).c_str(), stderr);
}

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

// Most data is ASCII, which vector instructions tell many times faster.
bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  const auto is_wide = [](char byte) { return (byte & 0x80) != 0; };
  for (const char* at = text.begin(); (at = std::find_if(at, text.end(), is_wide)) != text.end();) {
    const char* const begin = std::exchange(at, std::find_if_not(at, text.end(), is_wide));
    if (!utf8::is_valid(begin, at)) return false;
  }
  return true;
}

std::string printable(std::string_view text) {
  return escaped(text, 0, [](unsigned char byte) -> std::string {
    switch (byte) {
      case '\n': return "\\n";
      case '\t': return "\\t";
      case '\r': return "\\r";
      default: return fmt::format("\\x{:02x}", byte);
    }
  });
}

std::string abridged(std::string_view text, std::size_t most_bytes) {
  constexpr std::string_view gap = " […] ";
  constexpr std::size_t longest_sequence = 4;
  std::string shown = printable(text);
  if (shown.size() <= most_bytes) return shown;
  const std::size_t each_end = (most_bytes - gap.size() - longest_sequence) / 2;
  const std::size_t from = character_start(shown, each_end);
  return shown.replace(from, character_start(shown, shown.size() - each_end) - from, gap);
}

bool is_glob(std::string_view pattern) {
  return has_wildcard(pattern) || pattern.find(',', pattern.find('{')) != std::string_view::npos;
}

bool has_wildcard(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

bool matches(const std::string& pattern, const std::string& name) {
  // `?` is one character whatever the host's locale. Where C.UTF-8 is missing, the null locale changes nothing.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  const bool match = fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
  uselocale(before);
  return match;
}

}  // namespace datafs

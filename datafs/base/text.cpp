#include "datafs/base/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstring>

#include "datafs/store/error.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

bool is_scalar_value(char32_t point) { return point <= 0x10FFFF && (point < 0xD800 || point > 0xDFFF); }
bool is_control(char32_t point) { return point < 0x20 || (point >= 0x7F && point < 0xA0); }
bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }
bool is_reserved(std::string_view name) { return name == "." || name == ".." || name == sidecar_name; }

// Copies `text`, passing each byte of a control character, a bad sequence or `also` through `escape`.
template <class Escape>
std::string escaped(std::string_view text, char32_t also, Escape escape) {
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

}  // namespace

std::optional<char32_t> take_code_point(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return std::nullopt;
  const std::size_t more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  if (text.size() < more) return std::nullopt;
  char32_t point = lead & (0x3FU >> more);
  for (const char byte : text.substr(0, more)) {
    if (!is_continuation(byte)) return std::nullopt;
    point = point << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  const bool overlong = (more == 2 && point < 0x800) || (more == 3 && point < 0x10000);
  if (overlong || !is_scalar_value(point)) return std::nullopt;
  text.remove_prefix(more);
  return point;
}

bool append_code_point(std::string& text, char32_t point) {
  if (!is_scalar_value(point)) return false;
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(more == 0 ? point : 0xFF80U >> more | point >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
  return true;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    std::array<std::uint64_t, 4> words{};
    for (; text.size() >= sizeof words; text.remove_prefix(sizeof words)) {
      std::memcpy(words.data(), text.data(), sizeof words);
      if (((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080) != 0) break;
    }
    for (std::size_t i = 0; i < sizeof words && !text.empty(); ++i) {
      if (!take_code_point(text)) return false;
    }
  }
  return true;
}

std::size_t count_code_points(std::string_view utf8) {
  return utf8.size() - static_cast<std::size_t>(std::ranges::count_if(utf8, is_continuation));
}

std::string printable(std::string_view text) {
  return escaped(text, 0, [](unsigned char byte) -> std::string {
    return byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : byte == '\r' ? "\\r" : fmt::format("\\x{:02x}", byte);
  });
}

std::string abridged(std::string_view text, std::size_t most_bytes) {
  constexpr std::string_view gap = " […] ";
  std::string shown = printable(text);
  if (shown.size() <= most_bytes) return shown;
  std::size_t from = (most_bytes - gap.size()) / 2;
  std::size_t to = shown.size() - from;
  while (is_continuation(shown[from])) --from;
  while (is_continuation(shown[to])) ++to;
  return shown.replace(from, to - from, gap);
}

void check_name(std::string_view name) {
  if (name.empty() || name.size() > limits::name_bytes) {
    fail(Errc::bad_name, "a name has 1 to {} bytes, not {}", limits::name_bytes, name.size());
  }
  if (is_reserved(name)) fail(Errc::bad_name, "the name '{}' is reserved", name);
  for (std::string_view rest = name; !rest.empty();) {
    const auto point = take_code_point(rest);
    if (!point) fail(Errc::bad_name, "the name '{}' is not UTF-8", name);
    if (is_control(*point)) fail(Errc::bad_name, "the name '{}' has a control character", name);
    if (*point == '/') fail(Errc::bad_name, "the name '{}' has a '/'", name);
  }
}

std::string legal_name(std::string_view name) {
  if (name.empty()) return "unnamed";
  if (is_reserved(name)) return "%2E" + std::string(name.substr(1));
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '/'; };
  if (name.size() <= limits::name_bytes && std::ranges::all_of(name, is_plain)) return std::string(name);
  std::string legal = escaped(name, '/', [](unsigned char byte) { return fmt::format("%{:02X}", byte); });
  if (legal.size() > limits::name_bytes) {
    std::size_t size = limits::name_bytes - 16;  // room for a suffix that tells equal beginnings apart
    while (is_continuation(legal[size])) --size;
    legal.resize(size);
  }
  return legal;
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

void print_warning(std::string_view message) {
  std::fputs(fmt::format("datafs: {}\n", abridged(message)).c_str(), stderr);
}

}  // namespace datafs::detail

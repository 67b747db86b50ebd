#include <iconv.h>

#include <algorithm>
#include <array>

#include "datafs/base/text.hpp"
#include "datafs/io/text/context.hpp"

namespace datafs::detail {
namespace {

Bytes convert_from(const std::string& encoding, std::string_view input) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail(Errc::unsupported, "the encoding '{}' is not known", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> closer(converter, iconv_close);
  Buffer out;
  std::array<char, 1 << 16> piece;
  char* from = const_cast<char*>(input.data());
  for (std::size_t left = input.size(); left != 0;) {
    char* to = piece.data();
    std::size_t room = piece.size();
    const int error = iconv(converter, &from, &left, &to, &room) == static_cast<std::size_t>(-1) ? errno : 0;
    out.append({piece.data(), to});
    if (error == EINVAL) break;  // cut within its last character
    if (error == EILSEQ) {
      fail(Errc::malformed, "line {}: it is not {}; name its encoding with --encoding",
           std::ranges::count(out.bytes().view(), '\n') + 1, encoding);
    }
  }
  return out.bytes();
}

// By the byte-order mark or else, as most of a table is ASCII, by where the zero bytes are.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with({"\xFF\xFE\0\0", 4})) return "UTF-32LE";
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  std::array<std::size_t, 2> zeros{};
  const std::size_t pairs = std::min<std::size_t>(bytes.size() / 2, 256);
  for (std::size_t i = 0; i < 2 * pairs; ++i) zeros[i % 2] += bytes[i] == 0 ? 1 : 0;
  if (2 * zeros[1] > pairs && 8 * zeros[0] < pairs) return "UTF-16LE";
  return 2 * zeros[0] > pairs && 8 * zeros[1] < pairs ? "UTF-16BE" : nullptr;
}

// Text that is not UTF-8 is taken as Windows-1252, unless it shows signs of being something else.
Bytes from_legacy(const Bytes& bytes, const TextContext& context) {
  const char* bad = nullptr;
  bool has_utf8 = false;
  std::size_t run = 0;
  const char* long_run = nullptr;
  for (std::string_view rest = bytes.view(); !rest.empty();) {
    const char* at = rest.data();
    const auto point = take_code_point(rest);
    if (!point && bad == nullptr) bad = at;
    has_utf8 = has_utf8 || (point && *point >= 0x80);
    run = point && *point < 0x80 ? 0 : run + 1;
    if (run == 4 && long_run == nullptr) long_run = at;
  }
  const std::string_view tail(bad, bytes.data() + bytes.size());
  const bool cut_in_character =
      has_utf8 && tail.size() < 4 && std::ranges::all_of(tail, [](char c) { return (c & 0x80) != 0; });
  if (cut_in_character) {
    context.warn(bad, "the text ends within a character, which is dropped");
    return bytes.slice(0, bytes.size() - tail.size());
  }
  if (has_utf8 || long_run != nullptr) {
    context.refuse(bad, "it is not UTF-8, and does not look like Windows-1252; name its encoding with --encoding");
  }
  return convert_from("WINDOWS-1252", bytes.view());
}

}  // namespace

Bytes decode_text(const Bytes& bytes, const std::string& label, const Import& import) {
  const std::string& named = import.options->text.encoding;
  const char* encoding = named.empty() ? wide_encoding(bytes.view()) : named.c_str();
  Bytes text = encoding != nullptr ? convert_from(encoding, bytes.view()) : bytes;
  if (text.view().starts_with("\xEF\xBB\xBF")) text = text.slice(3, text.size() - 3);
  // A crash can leave zeros at the end, and DOS left a Ctrl-Z.
  text = text.slice(0, text.view().find_last_not_of({"\0\x1A", 2}) + 1);
  const std::string_view start = text.view().substr(0, 1024);
  const auto controls = std::ranges::count_if(start, [](char c) { return c >= 0 && c < '\t'; });
  if (controls > 4 && static_cast<std::size_t>(controls) > start.size() / 32)
    fail(Errc::unsupported, "it is binary data, not delimited text");
  return is_utf8(text.view()) ? text : from_legacy(text, {text.view(), label, import});
}

}  // namespace datafs::detail

#include <iconv.h>

#include <algorithm>
#include <array>

#include "datafs/base/text.hpp"
#include "datafs/io/text/binary.hpp"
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
      fail(Errc::malformed, "line {}: it is not {}; name its encoding with TextOptions::encoding",
           std::ranges::count(out.bytes().view(), '\n') + 1, encoding);
    }
  }
  return out.bytes();
}

using namespace std::string_view_literals;

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

// Whether the text's start has two ASCII characters in a row as UTF-16, whose zero bytes are at `ZeroAt` in each pair.
template <std::size_t ZeroAt>
bool has_wide_ascii(std::string_view bytes) {
  constexpr std::size_t searched = 64;
  const auto is_ascii_pair = [&](std::size_t at) { return bytes[at + ZeroAt] == 0 && bytes[at + 1 - ZeroAt] != 0; };
  for (std::size_t at = 0; at + 4 <= std::min(bytes.size(), searched); at += 2) {
    if (is_ascii_pair(at) && is_ascii_pair(at + 2)) return true;
  }
  return false;
}

// A killed writer may have stopped within a character.
bool is_cut_utf8(std::string_view bytes) {
  const auto last_ascii = std::find_if(bytes.rbegin(), bytes.rend(), [](char byte) { return (byte & 0x80) == 0; });
  const std::string_view before(bytes.begin(), last_ascii.base());
  return bytes.size() - before.size() < 4 && !is_ascii(before) && is_utf8(before);
}

struct Encoding {
  const char* name = nullptr;  // null if there is nothing to convert
  std::string_view mark;
  bool (*fits)(std::string_view) = nullptr;
  std::string_view warning;
};

// The first that fits counts. The content of a table cannot tell more encodings apart than these.
constexpr std::array<Encoding, 9> encodings = {{
    {.name = "UTF-32LE", .mark = "\xFF\xFE\0\0"sv},
    {.name = "UTF-16LE", .mark = "\xFF\xFE"},
    {.name = "UTF-16BE", .mark = "\xFE\xFF"},
    {.name = "UTF-16LE", .fits = has_wide_ascii<1>},
    {.name = "UTF-16BE", .fits = has_wide_ascii<0>},
    {.fits = is_utf8},
    {.name = "UTF-8", .fits = is_cut_utf8, .warning = "the text ends within a character, which is dropped"},
    {.name = "UTF-8", .mark = utf8_mark},
    {.name = "WINDOWS-1252",
     .warning = "it is not UTF-8, so it is read as Windows-1252; if letters look wrong, name its encoding with "
                "TextOptions::encoding"},
}};

const Encoding& encoding_of(std::string_view bytes) {
  return *std::ranges::find_if(encodings, [&](const Encoding& encoding) {
    return encoding.fits != nullptr ? encoding.fits(bytes) : bytes.starts_with(encoding.mark);
  });
}

// A crash can leave zeros at the end, and DOS left a Ctrl-Z.
Bytes without_padding(const Bytes& text) { return text.slice(0, text.view().find_last_not_of("\0\x1A"sv) + 1); }

void refuse_binary(const Bytes& text) {
  constexpr std::size_t sampled = 1024;
  const std::string_view start = without_padding(text).view().substr(0, sampled);
  const auto controls = std::ranges::count_if(start, [](char c) { return c >= 0 && c < '\t'; });
  const bool more_than_stray = static_cast<std::size_t>(controls) > std::max<std::size_t>(4, start.size() / 32);
  if (more_than_stray) fail(Errc::unsupported, "it is binary data, not delimited text");
}

// In pieces, which may then leave memory.
bool is_large_utf8(const TextContext& context) {
  constexpr std::size_t piece_size = std::size_t{4} << 20;
  if (context.text.size() <= piece_size || has_wide_ascii<0>(context.text) || has_wide_ascii<1>(context.text))
    return false;
  for (std::string_view rest = context.text; !rest.empty();) {
    const std::string_view piece =
        rest.substr(0, rest.size() > piece_size ? character_start(rest, piece_size) : rest.size());
    if (piece.empty() || !is_utf8(piece)) return false;
    context.let_go(piece);
    rest.remove_prefix(piece.size());
  }
  return true;
}

}  // namespace

DecodedText decode_text(const DecodedText& raw, const std::string& label, const Import& import) {
  const Bytes& bytes = raw.bytes;
  refuse_known_binary(bytes.view());
  const std::string& named = import.options->text.encoding;
  const Encoding encoding = !named.empty()                                                ? Encoding{named.c_str()}
                            : is_large_utf8({bytes.view(), label, import, raw.is_mapped}) ? Encoding()
                                                                                          : encoding_of(bytes.view());
  // Before the conversion, which would fail on binary data with a less helpful message.
  if (encoding.name == encodings.back().name) refuse_binary(bytes);
  Bytes text = encoding.name != nullptr ? convert_from(encoding.name, bytes.view()) : bytes;
  if (text.view().starts_with(utf8_mark)) text = text.slice(utf8_mark.size(), text.size() - utf8_mark.size());
  refuse_binary(text);
  if (!encoding.warning.empty()) import.warn(fmt::format("{}: {}", label, encoding.warning));
  text = without_padding(text);
  if (import.following) text = text.slice(0, text.view().rfind('\n') + 1);
  return {text, raw.is_mapped && encoding.name == nullptr};
}

}  // namespace datafs::detail

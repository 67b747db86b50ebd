#include <iconv.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "datafs/base/text.hpp"
#include "datafs/io/text/binary.hpp"
#include "datafs/io/text/context.hpp"
#include "datafs/stats/detail/parallel.hpp"

namespace datafs::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

// Empty for UTF-8. iconv takes the byte order from the mark.
std::string encoding_by_mark(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ? "UTF-16" : "";
}

// Unless the input `is_whole`, it may end within a character.
Bytes convert_from(const std::string& encoding, std::string_view input, bool is_whole) {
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
    if (error == EINVAL && !is_whole) break;
    if (error == 0 || error == E2BIG) continue;
    out.append("?");
    const Bytes text = out.bytes();
    fail(Errc::malformed, "line {}: it is not {}{}; name its encoding{}", line_number(text.view(), &text.view().back()),
         encoding, error == EINVAL ? ", or ends within a character" : "",
         encoding == "UTF-8" ? ", such as TextOptions::encoding = windows-1252" : " with TextOptions::encoding");
  }
  return out.bytes();
}

// A crash can leave zeros at the end, and DOS left a Ctrl-Z.
Bytes without_padding(const Bytes& text) { return text.slice(0, text.view().find_last_not_of("\0\x1A"sv) + 1); }

void refuse_binary(const Bytes& text) {
  constexpr std::size_t sampled = 1024;
  const std::string_view start = without_padding(text).view().substr(0, sampled);
  const auto controls = std::ranges::count_if(start, [](char c) { return c >= 0 && c < '\t'; });
  const bool more_than_stray = static_cast<std::size_t>(controls) > std::max<std::size_t>(4, start.size() / 32);
  if (more_than_stray || start.substr(0, 2).find('\0') != std::string_view::npos) {
    fail(Errc::unsupported,
         "it is binary data, not delimited text; if it is UTF-16 without a mark, name that with TextOptions::encoding");
  }
}

// UTF-8 is read where it lies. It is checked in pieces, which may then leave memory.
bool is_all_utf8(const TextContext& context) {
  constexpr std::size_t piece_size = std::size_t{1} << 20, most_continuing_bytes = 3;
  const std::string_view text = context.text;
  const auto start_of = [&](std::size_t piece) {
    std::size_t at = std::min(piece * piece_size, text.size());
    for (std::size_t i = 0; i < most_continuing_bytes && at != 0 && at != text.size() && (text[at] & 0xC0) == 0x80; ++i)
      --at;
    return at;
  };
  std::atomic<bool> is_valid = true;
  parallel_for(text.size() / piece_size + 1, [&](std::size_t i) {
    const std::string_view piece = text.substr(start_of(i), start_of(i + 1) - start_of(i));
    if (is_valid && !is_utf8(piece)) is_valid = false;
    context.let_go(piece);
  });
  return is_valid;
}

}  // namespace

DecodedText decode_text(const DecodedText& raw, const std::string& label, const Import& import) {
  const std::string_view bytes = raw.bytes.view();
  refuse_known_binary(bytes);
  std::string encoding = import.options->text.encoding;
  if (encoding.empty()) encoding = encoding_by_mark(bytes);
  if (encoding.empty() && !is_all_utf8({bytes, label, import, raw.is_mapped})) {
    refuse_binary(raw.bytes);
    encoding = "UTF-8";  // for the line that is not
  }
  Bytes text = encoding.empty() ? raw.bytes : convert_from(encoding, bytes, !import.following && !import.is_start);
  if (text.view().starts_with(utf8_mark)) text = text.slice(utf8_mark.size(), text.size() - utf8_mark.size());
  refuse_binary(text);
  text = without_padding(text);
  if (import.following) text = text.slice(0, text.view().rfind('\n') + 1);
  return {text, raw.is_mapped && encoding.empty()};
}

}  // namespace datafs::detail

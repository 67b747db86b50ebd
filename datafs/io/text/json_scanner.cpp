#include "datafs/io/text/json_scanner.hpp"

#include <algorithm>
#include <charconv>

#include "datafs/base/text.hpp"

namespace datafs::detail {
namespace {

const char* past_digits(const char* at, const char* end) {
  while (at != end && *at >= '0' && *at <= '9') ++at;
  return at;
}

// `begin` if there is none.
const char* past_number(const char* begin, const char* end) {
  const char* digits = begin != end && *begin == '-' ? begin + 1 : begin;
  const char* at = past_digits(digits, end);
  if (at == digits) return begin;
  if (at != end && *at == '.') at = past_digits(at + 1, end);
  if (at == end || (*at != 'e' && *at != 'E')) return at;
  digits = at + 1 != end && (at[1] == '-' || at[1] == '+') ? at + 2 : at + 1;
  at = past_digits(digits, end);
  return at != digits ? at : begin;
}

// Takes `\u00e9` off `text`.
std::optional<char32_t> take_code_unit(std::string_view& text) {
  constexpr std::size_t length = 6;
  std::uint16_t unit = 0;
  if (text.size() < length || !text.starts_with("\\u") ||
      std::from_chars(&text[2], text.data() + length, unit, 16).ptr != text.data() + length)
    return std::nullopt;
  text.remove_prefix(length);
  return unit;
}

}  // namespace

std::string_view JsonScanner::string() {
  const char* const begin = at_;
  for (++at_; at_ != end_ && *at_ != '"' && *at_ != '\n'; ++at_) {
    if (*at_ == '\\' && at_ + 1 != end_) ++at_;
  }
  if (at_ == end_ || *at_ != '"') throw NotJson{at_, "a closing quote"};
  return {begin, ++at_};
}

std::string_view JsonScanner::word() {
  const char* const begin = at_;
  at_ = past_number(begin, end_);
  if (at_ != begin) return {begin, at_};
  for (const std::string_view known :
       {"null", "true", "false", "NaN", "Infinity", "-Infinity", "nan", "-nan", "inf", "-inf"}) {
    if (std::string_view(begin, end_).starts_with(known)) return {begin, at_ += known.size()};
  }
  throw NotJson{begin, "a value"};
}

std::string_view JsonScanner::value() {
  const char first = peek();
  const char* const begin = at_;
  if (first == '{') {
    object([&](std::string_view /*key*/) { value(); });
  } else if (first == '[') {
    array([&] { value(); });
  } else {
    return first == '"' ? string() : word();
  }
  return {begin, at_};
}

std::string unescaped(std::string_view quoted) {
  constexpr std::string_view letters = "bfnrt";
  constexpr std::string_view controls = "\b\f\n\r\t";
  constexpr char32_t high = 0xD800;
  constexpr char32_t low = 0xDC00;
  constexpr char32_t surrogates = 0x400;
  std::string text;
  for (std::string_view rest = quoted.substr(1, quoted.size() - 2);;) {
    const std::size_t backslash = rest.find('\\');
    text += rest.substr(0, backslash);
    if (backslash == std::string_view::npos) return text;
    rest.remove_prefix(backslash);
    if (std::optional<char32_t> point = take_code_unit(rest)) {
      std::string_view after = rest;
      if (const char32_t second = take_code_unit(after).value_or(0);
          *point - high < surrogates && second - low < surrogates) {
        point = 0x10000 + (*point - high) * surrogates + (second - low);
        rest = after;
      }
      if (!append_code_point(text, *point)) text += "\uFFFD";
    } else {
      const std::size_t letter = letters.find(rest[1]);
      if (letter == std::string_view::npos && std::string_view("\"\\/").find(rest[1]) == std::string_view::npos)
        text += '\\';
      text += letter != std::string_view::npos ? controls[letter] : rest[1];
      rest.remove_prefix(2);
    }
  }
}

}  // namespace datafs::detail

// JSON as programs log it: with `NaN` and `Infinity`, and with numbers of any size. Values stay text until their
// column's type is known.
#pragma once

#include <string>
#include <string_view>

#include "datafs/store/limits.hpp"

namespace datafs::detail {

/// Thrown where the text stops being JSON.
struct NotJson {
  const char* at;
  const char* expected;
};

class JsonScanner {
 public:
  explicit JsonScanner(std::string_view text) : at_(text.data()), end_(at_ + text.size()) {}

  /// The next character that is no space, or 0 at the end.
  char peek() {
    while (at_ != end_ && (*at_ == ' ' || *at_ == '\n' || *at_ == '\t' || *at_ == '\r')) ++at_;
    return at_ != end_ ? *at_ : '\0';
  }
  bool done() { return peek() == '\0' && at_ == end_; }
  const char* at() const { return at_; }

  /// Takes a value of any kind, and returns its text.
  std::string_view value();
  /// Takes an object. `member(key)` is given each key with its quotes, and must take the value.
  template <class Member>
  void object(Member member) {
    sequence('{', '}', [&] {
      if (peek() != '"') throw NotJson{at_, "a name in double quotes"};
      const std::string_view key = string();
      expect(':', "a colon");
      member(key);
    });
  }
  /// Takes an array. `element()` must take each.
  template <class Element>
  void array(Element element) {
    sequence('[', ']', element);
  }

 private:
  template <class Take>
  void sequence(char open, char close, Take take) {
    expect(open, open == '{' ? "an object" : "an array");
    if (++depth_ > limits::meta_depth) throw NotJson{at_, "less nesting"};
    if (peek() != close) {
      for (take(); peek() == ','; take()) ++at_;
    }
    expect(close, "a comma or a closing bracket");
    --depth_;
  }
  void expect(char c, const char* what) {
    if (peek() != c) throw NotJson{at_, what};
    ++at_;
  }
  std::string_view string();
  std::string_view word();

  const char* at_;
  const char* end_;
  std::size_t depth_ = 0;
};

/// The text of a string that has its quotes. An escape that stands for no character becomes U+FFFD.
std::string unescaped(std::string_view quoted);

}  // namespace datafs::detail

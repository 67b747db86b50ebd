// A typed line as words, quoted as in a POSIX shell.
#pragma once

#include <string>
#include <vector>

namespace datafs::shell {

struct Words {
  std::vector<std::string> words;
  /// The quote that is still open at the end, or 0.
  char open_quote = 0;
  /// Whether the line ends within its last word.
  bool in_word = false;
};

/// Knows `'…'`, `"…"`, backslash and `#`. Backticks are ordinary characters, as expressions need them.
Words split_words(std::string_view line);
/// `text` as it must be typed within `open_quote`.
std::string escape_word(std::string_view text, char open_quote);

}  // namespace datafs::shell

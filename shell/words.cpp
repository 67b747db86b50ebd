#include "shell/words.hpp"

namespace datafs::shell {

Words split_words(std::string_view line) {
  Words split;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (split.open_quote == 0 && std::string_view(" \t\r\n").find(c) != std::string_view::npos) {
      split.in_word = false;
      continue;
    }
    if (!split.in_word && c == '#') break;
    if (!split.in_word) split.words.emplace_back();
    split.in_word = true;
    const bool escapes =
        c == '\\' && i + 1 < line.size() &&
        (split.open_quote == 0 || (split.open_quote == '"' && (line[i + 1] == '"' || line[i + 1] == '\\')));
    if (escapes) {
      split.words.back() += line[++i];
    } else if (c == split.open_quote || (split.open_quote == 0 && (c == '\'' || c == '"'))) {
      split.open_quote = split.open_quote == 0 ? c : '\0';
    } else {
      split.words.back() += c;
    }
  }
  return split;
}

std::string escape_word(std::string_view text, char open_quote) {
  const std::string_view special = open_quote == 0 ? " \t'\"\\#" : open_quote == '"' ? "\"\\" : "";
  std::string typed;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) typed += '\\';
    typed += c == '\'' && open_quote == c ? std::string("'\\''") : std::string(1, c);
  }
  return typed;
}

}  // namespace datafs::shell

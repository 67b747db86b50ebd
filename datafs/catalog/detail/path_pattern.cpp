#include "datafs/catalog/detail/path_pattern.hpp"

#include <algorithm>
#include <charconv>
#include <set>

namespace datafs::detail {
namespace {

bool is_figure(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

// Of the longest number that `text` begins with. A dot at its end belongs to what follows.
std::size_t number_length(std::string_view text) {
  if (text.starts_with('+') && text.size() > 1 && is_figure(text[1])) return 1 + number_length(text.substr(1));
  const std::size_t first = text.find_first_not_of("-.");
  if (first == std::string_view::npos || !is_figure(text[first])) return 0;
  double x = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), x);
  return error == std::errc() ? static_cast<std::size_t>(end - text.data()) - (end[-1] == '.' ? 1 : 0) : 0;
}

bool is_number(std::string_view text) { return number_length(text) == text.size(); }

// Whether a number before it is all of its word, unlike the 2 of "2p5" or "2,5".
bool ends_a_number(std::string_view rest) {
  if (rest.size() > 1 && (rest[0] == ',' || rest[0] == '.')) return !is_figure(rest[1]);
  return rest.empty() || !is_letter(rest[0]);
}

// Texts and fields by turns. It begins and ends with a text, and only those two may be empty.
struct PathPattern {
  explicit PathPattern(std::string_view pattern) {
    for (std::size_t open = 0; (open = pattern.find_first_of("{*")) != std::string_view::npos;) {
      const std::size_t close = pattern[open] == '*' ? open : pattern.find('}', open);
      if (close == std::string_view::npos) fail(Errc::malformed, "a {{ is not closed");
      if (open == 0 && !texts.empty()) fail(Errc::malformed, "two fields have no text between them");
      const std::string_view name = close == open ? "" : pattern.substr(open + 1, close - open - 1);
      if (!name.empty() && std::ranges::count(fields, name) != 0) fail(Errc::malformed, "it names '{}' twice", name);
      texts.push_back(pattern.substr(0, open));
      fields.push_back(name);
      pattern.remove_prefix(close + 1);
    }
    texts.push_back(pattern);
    if (std::ranges::all_of(fields, &std::string_view::empty)) fail(Errc::malformed, "it has no field, such as {{T}}");
  }

  std::vector<std::string_view> texts;
  std::vector<std::string_view> fields;  // empty for a `*`
};

class PathMatcher {
 public:
  PathMatcher(const PathPattern& pattern, std::string_view path)
      : pattern_(pattern), path_(path), values_(pattern.fields.size()) {}

  /// The fields of the match that has the most numbers; of equals, the last.
  std::vector<std::string_view> best() {
    std::vector<std::string_view> found;
    for (std::size_t at = 0; at < path_.size(); ++at) {
      if (!may_begin(at) || !matches(0, at)) continue;
      if (std::ranges::count_if(values_, is_number) >= std::ranges::count_if(found, is_number)) found = values_;
    }
    return found;
  }

 private:
  bool may_begin(std::size_t at) const {
    const std::string_view first = pattern_.texts.front();
    if (at == 0) return true;
    return first.empty() ? path_[at - 1] == '/' : !is_letter(first.front()) || !is_letter(path_[at - 1]);
  }

  // Whether the pattern from this text on matches at `at`.
  bool matches(std::size_t text, std::size_t at) {
    if (!path_.substr(at).starts_with(pattern_.texts[text]) || failed_.contains({text, at})) return false;
    if (text == values_.size()) return true;
    const std::size_t begin = at + pattern_.texts[text].size();
    const std::string_view name = path_.substr(begin, path_.find('/', begin) - begin);
    const auto tries = [&](std::size_t length) {
      values_[text] = name.substr(0, length);
      return length != 0 && matches(text + 1, begin + length);
    };
    const std::size_t number = number_length(name);
    if (text + 1 == values_.size() && pattern_.texts.back().empty()) {
      const std::size_t dot = name.rfind('.');
      const bool has_extension = dot != std::string_view::npos && dot + 1 < name.size() && is_letter(name[dot + 1]);
      return (ends_a_number(name.substr(number)) && tries(number)) || tries(has_extension ? dot : name.size());
    }
    if (tries(number)) return true;
    for (std::size_t length = 1; length <= name.size(); ++length) {
      if (tries(length)) return true;
    }
    failed_.insert({text, at});
    return false;
  }

  const PathPattern& pattern_;
  std::string_view path_;
  std::vector<std::string_view> values_;
  std::set<std::pair<std::size_t, std::size_t>> failed_;
};

template <class T>
std::optional<Array> all_as(const std::vector<std::string>& texts) {
  std::vector<T> numbers;
  for (const std::string& text : texts) {
    const auto [end, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), text.data() + text.size(),
                                              numbers.emplace_back());
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  }
  return numbers;
}

Array typed(const std::vector<std::string>& texts) {
  if (!std::ranges::all_of(texts, is_number)) return texts;
  if (auto whole = all_as<std::int64_t>(texts)) return *whole;
  if (auto whole = all_as<std::uint64_t>(texts)) return *whole;
  // As floats, longer whole numbers could become equal.
  if (std::ranges::all_of(texts, [](const std::string& text) { return std::ranges::all_of(text, is_figure); }))
    return texts;
  return all_as<double>(texts).value_or(texts);
}

}  // namespace

std::vector<Pinned> fields_of_paths(const std::string& pattern, const std::vector<std::string>& paths) {
  return doing("read paths by the pattern", pattern, [&] {
    const PathPattern parsed(pattern);
    std::vector<std::vector<std::string>> texts(parsed.fields.size());
    for (const std::string& path : paths) {
      const std::vector<std::string_view> values = PathMatcher(parsed, path).best();
      if (values.empty()) fail(std::errc::invalid_argument, "'{}' does not match it", path);
      for (std::size_t f = 0; f < values.size(); ++f) texts[f].emplace_back(values[f]);
    }
    std::vector<Pinned> columns;
    for (std::size_t f = 0; f < texts.size(); ++f) {
      if (!parsed.fields[f].empty()) columns.push_back(Pinned::value(std::string(parsed.fields[f]), typed(texts[f])));
    }
    return columns;
  });
}

std::vector<std::string> without_shared_names(std::vector<std::string> paths) {
  if (std::ranges::count(paths, paths.front()) == std::ssize(paths)) return paths;
  while (paths.front().find('/') != std::string::npos) {
    const std::string first = paths.front().substr(0, paths.front().find('/') + 1);
    const std::string last = paths.front().substr(paths.front().rfind('/'));
    if (std::ranges::all_of(paths, [&](const std::string& path) { return path.starts_with(first); })) {
      for (std::string& path : paths) path.erase(0, first.size());
    } else if (std::ranges::all_of(paths, [&](const std::string& path) { return path.ends_with(last); })) {
      for (std::string& path : paths) path.resize(path.size() - last.size());
    } else {
      break;
    }
  }
  return paths;
}

}  // namespace datafs::detail

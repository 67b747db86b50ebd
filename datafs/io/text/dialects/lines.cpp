#include "datafs/io/text/dialects/lines.hpp"

#include <algorithm>

#include "datafs/io/text/cells.hpp"

namespace datafs::detail {

bool has_early_line(std::string_view text, const std::function<bool(std::string_view)>& test, std::size_t lines) {
  constexpr std::size_t searched = 1 << 18;
  for (text = text.substr(0, searched); lines > 0 && !text.empty(); --lines) {
    if (test(trimmed(take_line(text)))) return true;
  }
  return false;
}

bool has_early_line(std::string_view text, std::string_view start, std::size_t lines) {
  const auto starts_so = [&](std::string_view line) { return line.starts_with(start); };
  return has_early_line(text, starts_so, lines);
}

std::string_view take_word(std::string_view& text, std::string_view between) {
  const auto is_between = [&](char c) { return std::ranges::find(between, c) != between.end(); };
  const char* const begin = std::find_if_not(text.begin(), text.end(), is_between);
  const char* const end = std::find_if(begin, text.end(), is_between);
  text = {end, text.end()};
  return {begin, end};
}

std::vector<std::string_view> split_words(std::string_view text, std::string_view between) {
  std::vector<std::string_view> words;
  for (std::string_view word; !(word = take_word(text, between)).empty();) words.push_back(word);
  return words;
}

std::vector<std::string> flow_items(std::string_view line) {
  const std::size_t open = line.find('[');
  if (open == std::string_view::npos || !line.ends_with(']')) return {};
  std::vector<std::string> items;
  for (const std::string_view item : split_words(line.substr(open + 1, line.size() - open - 2), ", '\""))
    items.push_back(checked_name(item));
  return items;
}

std::optional<std::string_view> take_phrase(std::string_view& text, std::string_view between) {
  constexpr std::string_view opening = "\"'([{";
  constexpr std::string_view closing = "\"')]}";
  text.remove_prefix(std::min(text.find_first_not_of(between), text.size()));
  if (text.empty()) return std::nullopt;
  const std::size_t kind = opening.find(text.front());
  if (kind == std::string_view::npos) return take_word(text, between);
  std::size_t end = 1;
  for (std::size_t depth = 1; end < text.size(); ++end) {
    if (text[end] == closing[kind]) {
      if (--depth == 0) break;
    } else if (text[end] == opening[kind]) {
      ++depth;
    } else if (text.substr(end).starts_with("\\\"")) {
      ++end;
    }
  }
  const std::string_view phrase = text.substr(1, end - 1);
  text.remove_prefix(std::min(end + 1, text.size()));
  return phrase;
}

std::vector<Setting> settings_in(std::string_view text, std::string_view between) {
  const std::string around_keys = std::string(between) + '=';
  std::vector<Setting> settings;
  while (const std::optional<std::string_view> key = take_phrase(text, around_keys)) {
    text = trimmed(text);
    if (!text.starts_with('=')) continue;
    text.remove_prefix(1);
    settings.push_back({*key, take_phrase(text, between).value_or(text)});
  }
  return settings;
}

std::string checked_name(std::string_view name) {
  constexpr std::size_t longest = 1000;
  if (name.size() > longest) fail(Errc::too_large, "a column's name has more than {} bytes", longest);
  return std::string(name);
}

bool is_printed_number(std::string_view word) { return parse_plain_number(word).kind != PlainNumber::Kind::none; }

std::optional<std::int64_t> whole_number(std::string_view word) {
  const PlainNumber number = parse_plain_number(word);
  return number.kind == PlainNumber::Kind::integer ? std::optional(number.integer) : std::nullopt;
}

void add_row_or_stray(Cut& cut, const LineCursor& lines) {
  std::string_view rest = lines.whole();
  const std::string_view first = take_word(rest);
  if (first.find_first_of("+-.*0123456789") == 0 || is_printed_number(first)) {
    cut.add_rows(lines.whole());
  } else {
    rest = lines.whole();
    cut.add_stray(trimmed(take_line(rest)));
  }
}

Cut cut_at_headers(const TextContext& context, std::string_view mark,
                   const std::function<std::vector<std::string>(std::string_view)>& names) {
  Cut cut;
  for (LineCursor lines(context, context.text); !lines.done();) {
    std::string_view line = trimmed(lines.next());
    const auto is_note = [&] { return line.empty() || line.starts_with('#') || line.starts_with('"'); };
    if (const std::size_t at = line.find(mark); at != std::string_view::npos && !is_note() && !line.starts_with('(')) {
      cut.add_stray(line.substr(0, at));
      line.remove_prefix(at);
    }
    if (const std::vector<std::string> found = names(line); !found.empty()) {
      cut.start(heading_named(found));
    } else if (is_note() || cut.blocks.empty()) {
      cut.add_note(line);
    } else {
      add_row_or_stray(cut, lines);
    }
  }
  return cut;
}

void LogBlocks::name_row(const std::vector<std::string>& names, const char* place) {
  if (!onset_ && names == names_) return;
  names_ = names;
  cut_.start(heading_named(names));
  cut_.blocks.back().onset = std::exchange(onset_, std::nullopt);
  cut_.blocks.back().place = place;
}

}  // namespace datafs::detail

#include "datafs/io/text/names.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <unordered_set>

#include "datafs/io/text/cells.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {
namespace {

// Fields end where `starts_anew(gap, word)` says so.
template <class StartsAnew>
std::vector<std::string> joined_words(const Record& words, StartsAnew starts_anew) {
  std::vector<std::string> names;
  const char* after_last = nullptr;
  for (const TextField& word : words.fields) {
    if (names.empty() || starts_anew(std::string_view(after_last, word.raw.data()), word.raw, names.back())) {
      names.push_back(word.text());
    } else {
      names.back() += ' ' + word.text();
    }
    after_last = word.raw.data() + word.raw.size();
  }
  return names;
}

bool is_no_unit(std::string_view /*gap*/, std::string_view word, const std::string& name) {
  const auto is_open = [&](char open, char close) {
    return std::ranges::count(name, open) > std::ranges::count(name, close);
  };
  constexpr std::size_t longest_name = 200;
  return name.size() > longest_name || (word.find_first_of("([") != 0 && !is_open('(', ')') && !is_open('[', ']'));
}

bool follows_wide_gap(std::string_view gap, std::string_view /*word*/, const std::string& /*name*/) {
  return gap != " ";
}

std::vector<std::string> names_between(char separator, std::string_view line, std::size_t width) {
  Record record;
  take_record(line, separator, record);
  std::vector<std::vector<std::string>> readings(1);
  for (std::size_t i = 0; i < record.used(); ++i) readings[0].push_back(record.fields[i].text());
  if (separator == ' ') readings.push_back(joined_words(record, is_no_unit));
  if (separator == ' ' && width > 1) readings.push_back(joined_words(record, follows_wide_gap));
  for (std::vector<std::string>& names : readings) {
    if (names.size() != width || std::ranges::any_of(names, looks_like_number)) continue;
    if (separator == ' ') std::ranges::for_each(names, drop_comma);
    return names;
  }
  return {};
}

std::string with_plain_spaces(std::string_view line) {
  std::string plain;
  for (std::size_t at = 0; (at = line.find(no_break_space)) != std::string_view::npos;) {
    plain.append(line.substr(0, at)) += ' ';
    line.remove_prefix(at + no_break_space.size());
  }
  return plain.append(line);
}

std::string name_by_position(const TextColumn& column) { return fmt::format("column{}", column.first_field + 1); }

// The shape that `name[i,j]` would be the last element of.
Shape shape_ending_at(std::string_view index) {
  Shape shape;
  for (const char* at = index.data(); at < &index.back();) {
    std::uint32_t last = 0;
    const auto [end, error] = std::from_chars(at + 1, &index.back(), last);
    if (error != std::errc() || shape.size() + 1 >= limits::rank) return {};
    shape.push_back(std::size_t{last} + 1);
    at = end;
  }
  return shape;
}

std::optional<TextColumn> tensor_at(const std::vector<std::string>& names, std::size_t first) {
  const std::size_t bracket = names[first].rfind('[');
  if (bracket == 0 || bracket == std::string::npos || !names[first].ends_with("0]")) return std::nullopt;
  const std::string name = names[first].substr(0, bracket);
  std::size_t count = 1;
  while (first + count < names.size() && names[first + count].rfind('[') == bracket &&
         names[first + count].starts_with(name))
    ++count;
  const Shape cell = shape_ending_at(std::string_view(names[first + count - 1]).substr(bracket));
  std::size_t size = 1;
  for (const std::size_t extent : cell) size = std::min(size * extent, count + 1);
  if (cell.empty() || size != count) return std::nullopt;
  for (std::size_t i = 0; i < count; ++i) {
    if (names[first + i] != element_name(name, cell, i)) return std::nullopt;
  }
  return TextColumn{name, first, cell, {}};
}

}  // namespace

std::vector<std::string> legend_names(const std::vector<std::string>& lines, std::size_t width) {
  std::vector<std::string> names(width);
  Record record;
  for (const std::string& line : lines) {
    if (!line.starts_with('@') || line.size() == 1) continue;
    std::string_view rest = std::string_view(line).substr(1);
    take_record(rest, ' ', record);
    if (record.fields.size() != 3) continue;
    const std::string_view what = record.fields[0].raw;
    std::size_t column = width;
    if (record.fields[1].raw == "label") {
      column = what == "xaxis" ? 0 : what == "yaxis" && width == 2 && names[1].empty() ? 1 : width;
    } else if (record.fields[1].raw == "legend" && what.starts_with('s') &&
               std::from_chars(what.data() + 1, what.data() + what.size(), column).ec == std::errc()) {
      ++column;
    }
    if (column < width) names[column] = record.fields[2].text();
  }
  return std::ranges::all_of(names, &std::string::empty) ? std::vector<std::string>() : names;
}

std::vector<std::string> names_in(std::string_view line, char separator, std::size_t width) {
  line = separator == '\t' && !is_comment(line) ? line : trimmed(line);
  const bool is_commented = line.starts_with('#');
  if (is_commented && (line.size() == 1 || line[1] != separator || separator == ' ' || separator == '\t'))
    line = trimmed(line.substr(std::min(line.find_first_not_of('#'), line.size())));
  for (const std::string_view mark : {"% ", "! ", "// "}) {  // the comments of MATLAB, Fortran and C
    if (separator == ' ' && line.starts_with(mark)) line = trimmed(line.substr(mark.size()));
  }
  if (line.empty() || line.starts_with('@')) return {};
  std::vector<std::string> names = names_between(separator == '\n' ? ' ' : separator, line, width);
  if (!is_commented && separator != ' ') return names;
  if (names.empty()) names = names_between(' ', with_plain_spaces(line), width);
  if (names.empty()) names = names_between(',', line, width);
  return names;
}

void drop_comma(std::string& name) {
  if (name.size() > 1 && (name.ends_with(',') || name.ends_with(';'))) name.pop_back();
}

std::string_view without_note(std::string_view line) {
  const std::size_t first = line.find_first_not_of("# \t");
  std::size_t note = line.find_first_of("#=!", first);
  if (note != std::string_view::npos && line[note] == '=')
    note = line.find_last_of(" \t", line.find_last_not_of(" \t=", note));
  if (note == std::string_view::npos || !is_comment(line)) return "";
  const std::string_view names = trimmed(line.substr(0, note));
  // In `Results for T = 300` there are no names.
  constexpr std::array<std::string_view, 7> links = {" at", " for", " in", " of", " on", " with", ":"};
  return std::ranges::any_of(links, [&](std::string_view link) { return names.ends_with(link); }) ? "" : names;
}

bool is_sentence(const std::vector<std::string>& words) {
  return words.front().ends_with(':') || words.back().ends_with("..") || words.back().ends_with('!') ||
         std::ranges::count(words, "=") != 0;
}

bool is_prose(const std::vector<std::string>& words) {
  // Only after a participle, since `by` and `on` are also a field's component and a switch.
  constexpr std::array<std::string_view, 7> links = {"by", "on", "of", "the", "from", "with", "for"};
  const auto is_participle = [](const std::string& word) {
    return word.size() > 4 && (word.ends_with("ed") || word.ends_with("en"));
  };
  return words.size() > 2 && is_participle(words[0]) && std::ranges::count(links, words[1]) != 0;
}

std::vector<std::string> numbered_names(const std::vector<std::string>& lines, std::size_t width) {
  std::vector<std::string> names;
  for (const std::string& line : lines) {
    const std::size_t colon = line.find(':');
    const std::string_view label = std::string_view(line).substr(0, colon);
    const std::size_t digits = label.find_first_not_of("# \t.ColumnCOLUMN");
    if (colon == std::string::npos || digits == std::string_view::npos || !label.starts_with('#')) continue;
    if (trimmed(label.substr(digits)) == std::to_string(names.size() + 1))
      names.emplace_back(trimmed(std::string_view(line).substr(colon + 1)));
  }
  return width > 1 && names.size() == width ? names : std::vector<std::string>();
}

std::vector<TextColumn> columns_named(const std::vector<std::string>& names) {
  std::vector<TextColumn> columns;
  for (std::size_t i = 0; i < names.size(); i += count_of(columns.back().cell)) {
    columns.push_back(tensor_at(names, i).value_or(TextColumn{names[i], i, {}, {}}));
  }
  return columns;
}

bool has_name(const TextColumn& column) { return column.name != name_by_position(column); }

void make_names_distinct(std::vector<TextColumn>& columns) {
  std::unordered_set<std::string> taken;
  for (const TextColumn& column : columns) taken.insert(column.name);
  std::unordered_map<std::string, std::size_t> uses;
  for (TextColumn& column : columns) {
    const bool unnamed = column.name.empty();
    const std::string base = unnamed ? name_by_position(column) : column.name;
    if (unnamed ? taken.insert(base).second : uses.try_emplace(base).second) {
      column.name = base;
      continue;
    }
    do {
      column.name = fmt::format("{}.{}", base, ++uses[unnamed ? '\n' + base : base]);
    } while (!taken.insert(column.name).second);
  }
}

}  // namespace datafs::detail

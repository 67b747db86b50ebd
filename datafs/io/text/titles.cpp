#include "datafs/io/text/titles.hpp"

#include <algorithm>
#include <set>

#include "datafs/io/text/blocks.hpp"
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/names.hpp"
#include "datafs/io/text/units.hpp"
#include "datafs/model/schema.hpp"

namespace datafs::detail {
namespace {

bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }
bool is_capitalised(std::string_view word) {
  return word.size() > 1 && word[0] >= 'A' && word[0] <= 'Z' && is_small_letter(word[1]);
}

bool is_conventional_index(const std::string& word) { return conventional_role(word) == Role::index; }
bool has_marks_of_a_name(const std::string& word) { return word.find_first_of("_([/") != std::string::npos; }

// Such as `x`, which would hardly be a cell among numbers.
bool is_symbol(const std::string& word) {
  if (word.empty() || !is_small_letter(static_cast<char>(word[0] | ' '))) return false;
  return word.size() == 1 || has_marks_of_a_name(word) || is_conventional_index(word);
}

std::string_view lines_between(const Record& upper, const Record& lower) {
  std::string_view between(upper.text.data() + upper.text.size(), lower.text.data());
  take_line(between);
  return between;
}

bool has_blank_line_or_rule(std::string_view lines) {
  while (!lines.empty()) {
    if (const std::string_view line = trimmed(take_line(lines)); line.empty() || is_rule(line)) return true;
  }
  return false;
}

bool could_name_columns(const std::vector<std::string>& names) {
  const bool are_distinct = std::set(names.begin(), names.end()).size() == names.size();
  return !names.empty() && are_distinct && !is_sentence(names) && units_in(names).empty();
}

}  // namespace

Wording wording_of(std::string_view line) {
  constexpr std::size_t longest_title = 200, shortest_last_word = 3;
  line = trimmed(line.substr(std::min(line.find_first_not_of("# "), line.size())));
  line = line.substr(0, line.find_last_not_of(":.!") + 1);
  if (line.empty() || line.size() > longest_title || line.find("  ") != std::string_view::npos) return Wording::fields;
  if (line.find_first_of("\t\"") != std::string_view::npos) return Wording::fields;
  std::vector<std::string> words = texts_of(words_of(line));
  for (std::string& word : words) {
    drop_comma(word);
    if (word.find_first_of(",;|") != std::string::npos) return Wording::fields;
  }
  if (words.empty() || std::ranges::any_of(words, has_marks_of_a_name)) return Wording::symbols;
  const bool has_symbol = std::ranges::any_of(words, is_symbol);
  if (!is_capitalised(words.front())) return has_symbol ? Wording::symbols : Wording::words;
  const std::string& last = words.back();
  const bool ends_a_phrase = (last.size() >= shortest_last_word && std::ranges::all_of(last, is_small_letter)) ||
                             (words.size() == 2 && looks_like_number(last));
  if (ends_a_phrase) return has_symbol ? Wording::words : Wording::phrase;
  return std::ranges::any_of(words, is_conventional_index) ? Wording::symbols : Wording::words;
}

UpperLine weigh_upper_line(const RecordSample& sample, const std::vector<bool>& holds_values, const Record& upper,
                           const Record& lower) {
  const Wording above = wording_of(upper.text), below = wording_of(lower.text);
  const std::vector<std::string> names = texts_of(lower);
  if (above == Wording::fields || is_rule(lower.text) || !std::ranges::all_of(lower.fields, is_word) ||
      !could_name_columns(names) || names == texts_of(upper))
    return UpperLine::header;
  const bool is_set_apart = below != Wording::phrase && has_blank_line_or_rule(lines_between(upper, lower));
  // Beside text, or alone, words among the numbers may be bad cells of a row.
  if (sample.width == 1 || std::ranges::count(holds_values, false) != 0) {
    bool has_symbols = true;
    for (std::size_t i = 0; i < sample.width; ++i)
      has_symbols = has_symbols && (!holds_values[i] || is_symbol(names[i]));
    if ((above > below && has_symbols) || (above == Wording::phrase && is_set_apart)) return UpperLine::title;
    return UpperLine::header;
  }
  const bool has_units_below = &lower != &sample.records.back() && !units_in(texts_of(*(&lower + 1))).empty();
  if (is_set_apart || above > below || (above == below && has_units_below)) return UpperLine::title;
  return above == below ? UpperLine::in_doubt : UpperLine::header;  // the lower may then be a message
}

bool is_title_above_names(const RecordSample& sample, const Record& record, const Record& row) {
  if (wording_of(record.text) != Wording::phrase) return false;
  std::string_view last;
  for (std::string_view lines = lines_between(record, row); !lines.empty();) {
    if (const std::string_view line = trimmed(take_line(lines)); !line.empty() && !is_rule(line)) last = line;
  }
  if (!is_comment(last) && (sample.separator != ' ' || words_of(last).fields.size() <= sample.width)) return false;
  return wording_of(last) != Wording::phrase && could_name_columns(names_in(last, sample.separator, sample.width));
}

}  // namespace datafs::detail

#include "datafs/io/text/records.hpp"

#include <algorithm>

#include "datafs/io/text/cells.hpp"

namespace datafs::detail {
namespace {

class Scanner {
 public:
  Scanner(std::string_view text, char separator) : at_(text.data()), end_(at_ + text.size()), separator_(separator) {}

  const char* at() const { return at_; }
  bool at_line_end() const { return at_ == end_ || *at_ == '\n' || *at_ == '\r'; }

  void skip_padding() {
    for (;; at_ += no_break_space.size()) {
      while (at_ != end_ && (*at_ == ' ' || (*at_ == '\t' && separator_ != '\t') || is_of_vector(*at_))) ++at_;
      if (!at_no_break_space()) return;
    }
  }

  // Leaves the scanner on the separator or the line end.
  TextField field(bool& open_quote) {
    const char* begin = at_;
    if (at_ != end_ && *at_ == '"') {
      const char* close = std::find(at_ + 1, end_, '"');
      while (end_ - close > 1 && close[1] == '"') close = std::find(close + 2, end_, '"');
      open_quote = close == end_;
      at_ = open_quote ? end_ : close + 1;
      if (!has_runs()) skip_padding();
      if (at_line_end() || is_separator(*at_)) return {{begin + 1, close}, true};
      at_ = begin;  // such as `"big" one`, where the quotes are part of the text
    }
    // Comma, tab, space and the line ends all sort below the digits, as do signed bytes beyond ASCII. So most bytes
    // need one comparison.
    const auto highest =
        std::max<signed char>(static_cast<signed char>(separator_), separator_ == spaces_and_parentheses ? ',' : ' ');
    while (at_ != end_ && (static_cast<signed char>(*at_) > highest || !at_field_end())) ++at_;
    return {trimmed({begin, at_})};
  }

  void skip_separator() { at_ += has_runs() ? 0 : 1; }
  bool has_runs() const { return separator_ == ' ' || separator_ == spaces_and_parentheses; }

 private:
  bool at_no_break_space() const { return end_ - at_ > 1 && is_no_break_space(at_); }
  // It holds words together, and the thousands of a number.
  bool at_no_break_space_before_a_number() const {
    if (!at_no_break_space()) return false;
    const std::string_view next(at_ + no_break_space.size(), end_);
    const std::size_t digits = std::min(next.find_first_not_of("0123456789"), next.size());
    if (digits == 0) return next.starts_with('-') || next.starts_with(no_break_space);
    return digits != 3 && std::isalpha(static_cast<unsigned char>(at_[-1])) == 0;
  }
  bool at_field_end() const {
    return is_separator(*at_) || at_line_end() || (has_runs() && at_no_break_space_before_a_number());
  }
  bool is_of_vector(char c) const { return separator_ == spaces_and_parentheses && (c == '(' || c == ')' || c == ','); }
  bool is_separator(char c) const { return has_runs() ? c == ' ' || c == '\t' || is_of_vector(c) : c == separator_; }

  const char* at_;
  const char* end_;
  char separator_;
};

void skip_line_end(std::string_view& text) { text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1); }

}  // namespace

std::string TextField::text() const {
  std::string out(raw);
  std::size_t size = 0;
  for (std::size_t i = 0; i < raw.size(); i += quoted && raw[i] == '"' ? 2 : 1) out[size++] = raw[i];
  out.resize(size);
  return out;
}

std::size_t Record::filled() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(fields, [](const TextField& field) { return !field.raw.empty(); }));
}

std::size_t Record::used() const {
  std::size_t count = fields.size();
  while (count > 0 && fields[count - 1].raw.empty()) --count;
  return count;
}

bool Record::blank() const { return std::ranges::all_of(fields, &TextField::blank); }

std::string_view take_line(std::string_view& text) {
  const std::string_view line(text.data(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  skip_line_end(text);
  return line;
}

void take_record(std::string_view& text, char separator, Record& record) {
  record.fields.clear();
  record.open_quote = false;
  Scanner scanner(text, separator);
  for (;; scanner.skip_separator()) {
    scanner.skip_padding();
    if (scanner.has_runs() && scanner.at_line_end()) break;
    record.fields.push_back(scanner.field(record.open_quote));
    if (scanner.at_line_end()) break;
  }
  record.text = {text.data(), scanner.at()};
  text.remove_prefix(record.text.size());
  skip_line_end(text);
}

[[gnu::flatten]] const char* parse_field(std::string_view text, char separator, TextField& field) {
  Scanner scanner(text, separator);
  bool open_quote = false;
  scanner.skip_padding();
  field = scanner.field(open_quote);
  return open_quote ? nullptr : scanner.at();
}

bool is_comment(std::string_view line) {
  const std::size_t first = line.find_first_not_of(' ');
  if (first == std::string_view::npos || line[first] != '#')
    return first != std::string_view::npos && line[first] == '@';
  const std::size_t end = std::min(line.find_first_of(",;|\t ", first), line.size());
  const std::string_view cell = line.substr(first, end - first);
  const bool is_too_wide = cell.size() > 3 && is_overflow(cell) && line.substr(end).find_first_of(",;\t") == 0;
  return !is_spreadsheet_error(cell) && !is_too_wide;
}

bool is_rule(std::string_view line) {
  const bool has_stroke = line.find("--") != std::string_view::npos || line.find("==") != std::string_view::npos;
  return has_stroke && line.find_first_not_of("#-=+|: \t") == std::string_view::npos && line.size() > 2;
}

void drop_trailing_comment(Record& record, char separator, std::optional<std::size_t> width) {
  const std::size_t mark = record.text.find('#');
  if (mark == std::string_view::npos || mark == 0 || (record.text[mark - 1] != ' ' && record.text[mark - 1] != '\t'))
    return;
  if (!is_comment(record.text.substr(mark))) return;
  // `#fff` may be a field, unless there is no room for it.
  const bool is_set_apart = mark + 1 == record.text.size() || record.text[mark + 1] == ' ';
  if (!is_set_apart && (!width || (separator == ' ' && record.fields.size() == *width))) return;
  Record before;
  std::string_view start = trimmed(record.text.substr(0, mark));
  if (!start.empty()) take_record(start, separator, before);
  if (before.fields.empty() || before.open_quote || before.fields.size() != width.value_or(before.fields.size()))
    return;
  const std::string_view last = before.fields.back().raw;
  if (!looks_like_number(last) && (last.empty() || !is_missing_among_numbers(last))) return;
  record.fields = std::move(before.fields);
}

std::size_t line_number(std::string_view text, const char* at) {
  std::size_t line = 1;
  for (take_line(text); !text.empty() && text.data() <= at; take_line(text)) ++line;
  return line;
}

}  // namespace datafs::detail

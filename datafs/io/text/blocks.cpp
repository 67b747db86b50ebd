#include "datafs/io/text/blocks.hpp"

#include <algorithm>
#include <cstring>

#include "datafs/base/strings.hpp"
#include "datafs/io/text/cells.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t stretch_size = std::size_t{1} << 20;
constexpr std::size_t most_kept = 1000;  // of notes, and of strays

bool have_same_columns(const Heading& a, const Heading& b) {
  const auto same = [](const TextColumn& x, const TextColumn& y) {
    return x.name == y.name && x.cell == y.cell && x.dtype == y.dtype;
  };
  return a.separator == b.separator && a.keys == b.keys && a.units == b.units &&
         std::ranges::equal(a.columns, b.columns, same);
}

}  // namespace

bool TextStretch::take_on(const TextStretch& next) {
  if (next.block != block || next.text.data() != text.data() + text.size() || text.size() >= stretch_size) return false;
  text = {text.data(), text.size() + next.text.size()};
  likely_rows += next.likely_rows;
  return true;
}

void Cut::start(Heading heading, std::string label) {
  if (headings.empty() || !have_same_columns(headings.back(), heading)) headings.push_back(std::move(heading));
  start_again(std::move(label));
}

void Cut::start_again(std::string label, std::vector<TextField> keys) {
  blocks.push_back({headings.size() - 1, std::move(label), std::move(keys)});
}

void Cut::add_rows(std::string_view lines) {
  const TextStretch next{lines, blocks.size() - 1};
  if (stretches.empty() || !stretches.back().take_on(next)) stretches.push_back(next);
}

// A page never grows past its capacity, so the rows in it stay where they are.
void Cut::add_made_row(std::string_view line) {
  if (made_.empty() || made_.back().size() + line.size() >= made_.back().capacity())
    made_.emplace_back().reserve(std::max(stretch_size, line.size() + 1));
  std::string& page = made_.back();
  const std::size_t begin = page.size();
  page.append(line).push_back('\n');
  add_rows(std::string_view(page).substr(begin));
}

void Cut::add_note(std::string_view line) {
  constexpr std::size_t longest_kept = 1000;
  line = trimmed(line);
  if (line.empty()) return;
  std::vector<std::string>& kept = stretches.empty() ? preamble : comments;
  if (kept.size() < most_kept)
    kept.push_back(line.size() > longest_kept ? abridged(line, longest_kept) : std::string(line));
  if (!stretches.empty()) ++comment_lines;
}

void Cut::add_stray(std::string_view line) {
  if (!trimmed(line).empty() && strays++ < most_kept) first_strays.push_back(line);
}

LineCursor::LineCursor(const TextContext& context, std::string_view text)
    : context_(context),
      rest_(text),
      start_(text.data()),
      passed_(start_),
      line_feed_(start_),
      carriage_return_(start_),
      quote_(start_) {}

// It looks only so far ahead, so that a character which never comes does not bring the whole file into memory.
const char* LineCursor::find(char c, const char* known) const {
  const char* const end = rest_.data() + rest_.size();
  known = std::max(known, rest_.data());
  if (known == end || *known == c) return known;
  const std::size_t ahead = std::min(stretch_size, static_cast<std::size_t>(end - known));
  const void* found = std::memchr(known, c, ahead);
  return found != nullptr ? static_cast<const char*>(found) : known + ahead;
}

std::string_view LineCursor::next() {
  start_ = rest_.data();
  const char* const end = start_ + rest_.size();
  const char* line_end = start_;
  while (line_end != end && *line_end != '\n' && *line_end != '\r') {
    if (line_feed_ <= line_end) line_feed_ = find('\n', line_end);
    if (carriage_return_ <= line_end) carriage_return_ = find('\r', line_end);
    line_end = std::min(line_feed_, carriage_return_);
  }
  while (quote_ < line_end && (quote_ < start_ || *quote_ != '"')) quote_ = find('"', quote_);
  rest_ = {line_end, end};
  if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  if (static_cast<std::size_t>(start_ - passed_) > stretch_size)
    context_.let_go({std::exchange(passed_, start_), start_});
  return {start_, line_end};
}

Record words_of(std::string_view line, char separator) {
  Record record;
  if (!line.empty()) take_record(line, separator, record);
  return record;
}

std::vector<std::string> texts_of(const Record& record) {
  std::vector<std::string> texts;
  texts.reserve(record.fields.size());
  for (const TextField& field : record.fields) texts.push_back(field.text());
  return texts;
}

}  // namespace datafs::detail

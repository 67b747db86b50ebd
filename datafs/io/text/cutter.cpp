// Most lines are plainly rows. The others wait as notes until the next row comes, since only that row shows whether
// one of them is a new header, a label, or neither.
#include "datafs/io/text/cutter.hpp"

#include <algorithm>
#include <unordered_set>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/names.hpp"
#include "datafs/io/text/record_sample.hpp"
#include "datafs/io/text/units.hpp"

namespace datafs::detail {
namespace {

std::string label_in(std::string_view line) {
  return std::string(trimmed(line.substr(0, line.find_last_not_of("\" ") + 1)
                                 .substr(std::min(line.find_first_not_of("#@\" "), line.find_last_not_of("\" ") + 1))));
}

// The `T` of `T = 300`.
std::string_view first_letters(std::string_view label) { return label.substr(0, label.find_first_of(" =:0123456789")); }

class Cutter {
 public:
  Cutter(const TextContext& context, FirstHeading first, bool strict)
      : context_(context),
        first_(std::move(first)),
        strict_(strict),
        lines_(context, first_.body),
        titles_(first_.preamble.begin(), first_.preamble.end()) {
    if (!first_.units_line.empty()) titles_.emplace(trimmed(first_.units_line));
    cut_.preamble = first_.preamble;
    start(first_.heading, "");
  }

  Cut cut() && {
    while (!lines_.done()) {
      const std::string_view line = lines_.next();
      if (notes_.empty() && (!lines_.had_quote() || quotes_whole_fields(line)) && is_plainly_a_row(line)) {
        add_row();
      } else {
        weigh(line);
      }
    }
    for (const Note& note : notes_) keep(note);
    return std::move(cut_);
  }

 private:
  struct Note {
    enum Kind { comment, title, header, stray } kind;
    std::string_view text;
  };

  const Heading& heading() const { return cut_.headings.back(); }
  bool holds_values(std::size_t field) const {
    return field < heading().holds_values.size() && heading().holds_values[field];
  }

  void start(Heading next, std::string label) {
    for (const TextColumn& column : next.columns) known_names_.insert(column.name);
    cut_.start(std::move(next), std::move(label));
    const std::vector<bool>& holds = heading().holds_values;
    first_value_ = static_cast<std::size_t>(std::ranges::find(holds, true) - holds.begin());
    value_fields_ = heading().value_fields();
  }

  void add_row() {
    cut_.add_rows(lines_.whole());
    after_blank_ = false;
  }

  // If so, its record ends with it.
  bool quotes_whole_fields(std::string_view line) const {
    bool is_within = false;
    for (std::size_t at = 0; (at = line.find('"', at)) != std::string_view::npos; ++at) {
      const std::size_t outside = std::exchange(is_within, !is_within) ? at + 1 : at - 1;
      if (outside < line.size() && line[outside] != heading().separator && line[outside] != '"') return false;
    }
    return !is_within;
  }

  // Whether it has a digit where the first number belongs.
  bool is_plainly_a_row(std::string_view line) const {
    if (value_fields_ == 0 || (first_value_ != 0 && is_comment(line))) return false;
    const char separator = heading().separator;
    const auto is_space = [&](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
    bool is_quoted = false;
    const auto is_separator = [&](char c) {
      is_quoted = is_quoted != (c == '"');
      return !is_quoted && (c == separator || (separator == ' ' && c == '\t'));
    };
    const char* at = std::find_if_not(line.begin(), line.end(), is_space);
    for (std::size_t field = 0; field < first_value_ && at != line.end(); ++field) {
      at = std::find_if(at, line.end(), is_separator);
      if (at != line.end()) at = std::find_if_not(at + 1, line.end(), is_space);
    }
    if (at != line.end() && *at == '-') ++at;
    return at != line.end() && *at >= '0' && *at <= '9' && !header_has_numbers_;
  }

  // A row may start with `#` or `@` where its first field is text.
  bool is_remark(std::string_view line) const {
    if (!is_comment(line)) return false;
    if (holds_values(0) || (heading().separator == ' ' && trimmed(line).substr(1).starts_with(' '))) return true;
    const Record record = words_of(line, heading().separator);
    const bool names_columns = first_.naming_line && value_fields_ != 0 && !has_value(record);
    return !heading().fits(record) || names_columns;
  }

  void weigh(std::string_view line) {
    if (is_remark(line)) return notes_.push_back({Note::comment, line});
    std::string_view rest(line.data(), lines_.rest().data() + lines_.rest().size());
    heading().take_row(rest, record_);
    lines_.extend_to(rest);
    if (record_.blank()) {
      after_blank_ = true;
    } else if (const auto kind = kind_of_note()) {
      notes_.push_back({*kind, record_.text});
    } else {
      if (!notes_.empty()) settle_notes();
      add_row();
    }
  }

  // Nothing for a row.
  std::optional<Note::Kind> kind_of_note() const {
    if (record_.open_quote) return std::nullopt;
    if (starts_as_a_row()) return std::nullopt;
    if (is_a_title_again()) return Note::title;
    if (value_fields_ == 0) return std::nullopt;
    if (!notes_.empty() && notes_.back().kind == Note::header && !units_in(texts_of(record_)).empty())
      return Note::title;
    if (is_the_header_again() || is_another_header()) return Note::header;
    if (strict_) return std::nullopt;
    if (is_rule(record_.text)) return Note::comment;
    return is_stray() ? std::optional(Note::stray) : std::nullopt;
  }

  // Whether it has the width of a row, and a number first where rows have one and the header has none.
  bool starts_as_a_row() const {
    if (header_has_numbers_ || !holds_values(0)) return false;
    return heading().fits(record_) && is_value(record_.fields[0]);
  }

  bool is_a_title_again() const {
    const bool lacks_its_values = value_fields_ != 0 && !has_value(record_);
    const bool may_be_a_row = heading().fits(record_) && !lacks_its_values;
    return !may_be_a_row && titles_.contains(std::string(trimmed(record_.text)));
  }

  bool is_the_header_again() const {
    const auto same = [](const TextField& a, const TextField& b) { return a.raw == b.raw && a.quoted == b.quoted; };
    const std::vector<TextField>& names = heading().header.fields;
    return !names.empty() &&
           std::is_permutation(names.begin(), names.end(), record_.fields.begin(), record_.fields.end(), same) &&
           (!header_has_numbers_ || std::ranges::equal(names, record_.fields, same));
  }

  bool shares_a_name(const std::vector<std::string>& names) const {
    return std::ranges::any_of(names, [&](const std::string& name) { return known_names_.contains(name); });
  }

  // The first line below that is neither blank, a comment nor a row of units.
  Record next_record() const {
    constexpr std::size_t most_lines = 8;
    std::string_view rest = lines_.rest();
    Record record;
    for (std::size_t line = 0; line < most_lines && !rest.empty(); ++line) {
      heading().take_row(rest, record);
      if (!record.blank() && !is_comment(record.text) && !is_rule(record.text) && units_in(texts_of(record)).empty())
        return record;
    }
    return {};
  }

  bool is_another_header() const {
    if (has_value(record_) || context_.options().header == false || heading().separator == '\n') return false;
    const auto words = static_cast<std::size_t>(std::ranges::count_if(record_.fields, is_word));
    if (words == 0 || words < record_.filled() || is_rule(record_.text)) return false;
    if (heading().emer) return is_emer_header(record_, heading().separator);
    const Record below = next_record();
    const std::vector<std::string> names = names_in(record_.text, heading().separator, below.fields.size());
    if (!has_value(below) || names.empty() || is_sentence(names)) return false;
    if (shares_a_name(names))
      return holds_values(0) ||
             std::ranges::any_of(std::span(names).subspan(1),
                                 [&](const std::string& name) { return known_names_.contains(name); }) ||
             names.front() == heading().columns.front().name;
    if (cut_.stretches.empty() || std::unordered_set(names.begin(), names.end()).size() != names.size()) return false;
    return !heading().fits(below) || (names.size() > 1 && (after_blank_ || value_fields_ == heading().width));
  }

  // Whether it cannot be a row, however short or badly quoted.
  bool is_stray() const {
    const bool has_spaces = heading().separator == ' ' || record_.fields.size() == 1;
    const auto values = static_cast<std::size_t>(std::ranges::count_if(record_.fields, is_value));
    if (heading().separator == '\n') return is_word(record_.fields[0]) && words_of(record_.text).fields.size() > 2;
    if (!heading().fits(record_)) {
      if (is_overflow(record_.fields[0].raw) && values == 0) return true;
      if (holds_values(0)) return is_word(record_.fields[0]);
      return values == 0 && has_spaces && words_of(record_.text).fields.size() > 1 && !context_.options().ragged;
    }
    return heading().separator == ' ' && holds_values(0) && is_word(record_.fields[0]) && 2 * values < value_fields_;
  }

  // The notes lie between two rows, of which the second is `record_`.
  void settle_notes() {
    std::optional<Heading> next;
    for (auto note = notes_.rbegin(); note != notes_.rend() && !next; ++note) {
      next = heading_in(*note, note == notes_.rbegin());
      if (next) note->kind = Note::header;
    }
    const std::string label = take_label(next.has_value());
    if (next && strict_ &&
        !std::ranges::equal(next->columns, heading().columns, {}, &TextColumn::name, &TextColumn::name))
      context_.refuse(notes_.back().text.data(), "the header comes again, with other columns or in another order");
    if (next && !strict_) {
      start(std::move(*next), label.empty() ? cut_.blocks.back().label : label);
    } else if (!label.empty()) {
      cut_.start_again(label);
    }
    for (const Note& note : notes_) keep(note);
    notes_.clear();
  }

  void keep(const Note& note) {
    if (note.kind == Note::stray) cut_.add_stray(note.text);
    if (note.kind == Note::comment && !titles_.contains(std::string(trimmed(note.text)))) cut_.add_note(note.text);
  }

  std::optional<Heading> heading_in(const Note& note, bool is_last) {
    const Heading& now = heading();
    const std::size_t width = now.fits(record_) ? now.width : record_.fields.size();
    if (note.kind == Note::header) {
      const Record header = words_of(note.text, now.separator);
      if (texts_of(header) == texts_of(now.header)) return with_units(now);
      if (now.emer)
        return Heading{.separator = now.separator,
                       .width = header.used(),
                       .header = header,
                       .columns = emer_columns(header),
                       .emer = true,
                       .holds_values = value_fields_of(header.used())};
      std::vector<std::string> names = names_in(note.text, now.separator, width);
      if (names.empty()) names = texts_of(header);
      if (!shares_a_name(names))
        context_.warn(note.text.data(), "'{}' is read as a new header", abridged(note.text, 60));
      Heading next = with_names(names);
      next.header = header;
      return next;
    }
    if (note.kind == Note::stray || context_.options().header == false || now.emer) return std::nullopt;
    if (first_.naming_line && trimmed(note.text) == trimmed(first_.preamble[*first_.naming_line]))
      return first_.heading;
    if (titles_.contains(std::string(trimmed(note.text)))) return std::nullopt;
    const std::vector<std::string> names = names_in(note.text, now.separator, width);
    if (names.empty() || is_sentence(names) || is_label(note.text)) return std::nullopt;
    const auto known =
        std::ranges::count_if(names, [&](const std::string& name) { return known_names_.contains(name); });
    if (width != now.width || known > (first_.naming_line ? 0 : 1)) return with_names(names);
    if (!first_.naming_line || !is_last || width < 2) return std::nullopt;
    if (!std::exchange(has_doubted_a_comment_, true))
      context_.warn(note.text.data(), "'{}' is read as a {}", abridged(note.text, 60),
                    after_blank_ ? "new header" : "comment; after a blank line it would be a new header");
    return after_blank_ ? std::optional(with_names(names)) : std::nullopt;
  }

  std::vector<bool> value_fields_of(std::size_t width) const {
    std::vector<bool> holds(width);
    for (std::size_t i = 0; i < std::min(width, record_.fields.size()); ++i) holds[i] = !is_word(record_.fields[i]);
    return holds;
  }

  Heading with_names(const std::vector<std::string>& names) const {
    Heading next = heading_named(names, heading().separator);
    next.holds_values = value_fields_of(next.width);
    next.date_field = heading().date_field;
    return with_units(std::move(next));
  }

  Heading with_units(Heading next) const {
    for (const Note& note : notes_) {
      const std::vector<std::string> units = units_in(texts_of(words_of(note.text, next.separator)));
      if (note.kind != Note::header && note.kind != Note::comment && units.size() == next.width) next.units = units;
    }
    return next;
  }

  // The line of the preamble that is to the first block what `label` is to a later one.
  std::string first_label_like(std::string_view label) const {
    for (std::size_t i = first_.preamble.size(); i-- > 0;) {
      std::string above = label_in(first_.preamble[i]);
      if (i != first_.naming_line && !first_letters(label).empty() && first_letters(above) == first_letters(label))
        return above;
    }
    return "";
  }

  bool is_label(std::string_view line) const { return !first_label_like(label_in(line)).empty(); }

  // Empty if the notes have none.
  std::string take_label(bool has_header) {
    if (strict_) return "";
    for (auto note = notes_.rbegin(); note != notes_.rend(); ++note) {
      const bool is_title = note->kind == Note::stray && (has_header || note->text.starts_with('"'));
      if ((note->kind != Note::comment && !is_title) || is_rule(note->text) ||
          titles_.contains(std::string(trimmed(note->text))))
        continue;
      std::string label = label_in(note->text);
      std::string first = first_label_like(label);
      // Labels that have no word in common are known by their place: each stands above its block.
      if (first.empty() && after_blank_ && !first_.preamble.empty() && first_.naming_line != first_.preamble.size() - 1)
        first = label_in(first_.preamble.back());
      if (first.empty() || label.empty()) continue;
      for (std::size_t i = 0; i < cut_.blocks.size() && cut_.blocks[i].label.empty(); ++i) cut_.blocks[i].label = first;
      note->kind = Note::title;
      return label;
    }
    return "";
  }

  const TextContext& context_;
  const FirstHeading first_;
  const bool strict_;
  const bool header_has_numbers_ = has_value(first_.heading.header);
  LineCursor lines_;
  std::unordered_set<std::string> titles_;
  std::unordered_set<std::string> known_names_;
  Cut cut_;
  std::size_t first_value_ = 0;
  std::size_t value_fields_ = 0;

  Record record_;
  std::vector<Note> notes_;
  bool after_blank_ = false;
  bool has_doubted_a_comment_ = false;
};

}  // namespace

Cut cut_generally(const TextContext& context, FirstHeading first, bool strict) {
  return Cutter(context, std::move(first), strict).cut();
}

}  // namespace datafs::detail

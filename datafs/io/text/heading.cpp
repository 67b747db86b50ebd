#include "datafs/io/text/heading.hpp"

#include <algorithm>

#include "datafs/io/text/blocks.hpp"
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/names.hpp"
#include "datafs/io/text/table_start.hpp"
#include "datafs/io/text/titles.hpp"
#include "datafs/io/text/touching.hpp"
#include "datafs/io/text/units.hpp"

namespace datafs::detail {
namespace {

// `0,1,2`, as pandas names columns that have no names.
bool counts_the_columns(const Record& record, std::size_t width) {
  if (width <= 2 || record.fields.size() < width) return false;
  for (std::size_t i = 0; i < width; ++i) {
    if (record.fields[i].raw != std::to_string(i)) return false;
  }
  return true;
}

// `# N T` may as well be names.
bool surely_units(const std::vector<std::string>& units, std::string_view line) {
  const auto is_sure = [](const std::string& unit) { return is_unit(unit) && (unit.size() > 1 || unit == "s"); };
  return !units.empty() &&
         (line.find_first_of("([") == line.find_first_not_of("# \t") || std::ranges::any_of(units, is_sure));
}

// `-` is how a row of units says that a column has none.
bool says_no_units(const Record& row) {
  const auto is_dash = [](const TextField& field) { return field.blank() || (field.raw == "-" && !field.quoted); };
  return row.filled() > 1 && std::ranges::all_of(row.fields, is_dash);
}

// As `# T = 300` or `# run A` does, if another such comment stands above later rows.
bool labels_a_block(std::string_view line, std::string_view body) {
  const std::size_t word = line.find_first_not_of("# ");
  const std::size_t end = line.find_first_of(" =:0123456789", word);
  if (!line.starts_with('#') || end == std::string_view::npos) return false;
  constexpr std::string_view usual_words = " run Run block Block set Set case Case data Data dataset series trial ";
  const bool has_setting = line.find_first_of("=:") != std::string_view::npos || has_value(words_of(line));
  const bool has_usual_word =
      usual_words.find(fmt::format(" {} ", line.substr(word, end - word))) != std::string_view::npos &&
      words_of(line.substr(word)).fields.size() == 2;
  if (!has_setting && !has_usual_word) return false;
  constexpr std::size_t searched = std::size_t{16} << 20;
  const std::size_t again = body.substr(0, searched).find(line.substr(0, end));
  return again != std::string_view::npos && !body.substr(again).starts_with(std::string(line) + '\n') &&
         !body.substr(again).starts_with(std::string(line) + '\r');
}

// A message among rows of numbers has no say in the width, and is left as it is.
void pad_to_the_widest(RecordSample& sample) {
  const auto first_row = std::ranges::find_if(sample.records, has_value);
  const auto is_message = [&](const Record& record) {
    if (sample.separator != ' ' || first_row == sample.records.end() || &record + 1 == &*first_row) return false;
    return is_value(first_row->fields[0]) && !is_value(record.fields[0]);
  };
  for (const Record& record : sample.records) {
    if (!is_message(record)) sample.width = std::max(sample.width, record.used());
  }
  for (Record& record : sample.records) {
    if (!is_message(record) && record.fields.size() < sample.width)
      record.fields.resize(sample.width, {record.text.substr(record.text.size())});
  }
}

class Finder {
 public:
  Finder(const TextContext& context, std::string_view text, std::optional<char> separator)
      : context_(context), options_(context.options()), text_(text), separator_(separator) {}

  FirstHeading find() && {
    for (std::size_t i = 0; i < options_.skip && !text_.empty(); ++i) keep_above(take_line(text_));
    skipped_lines_ = first_.preamble.size();
    take_excel_hint();
    if (!find_emer()) find_plain();
    make_names_distinct(heading_.columns);
    return std::move(first_);
  }

 private:
  // A first line such as `sep=;`
  void take_excel_hint() {
    constexpr std::string_view hint = "sep=";
    std::string_view rest = text_;
    const std::string_view line = take_line(rest);
    if (!line.starts_with(hint) || line.size() != hint.size() + 1) return;
    separator_ = separator_.value_or(line.back());
    text_ = rest;
  }

  void keep_above(std::string_view line) {
    const std::string padding = {' ', '\t', heading_.separator};
    line = line.substr(0, line.find_last_not_of(padding) + 1);
    if (!line.empty()) first_.preamble.emplace_back(line);
  }

  void start_at(const char* first, bool is_header) {
    first_.titles = {text_.data(), first};
    for (std::string_view above = first_.titles; !above.empty();) keep_above(take_line(above));
    first_.body = {first, text_.data() + text_.size()};
    if (is_header) take_record(first_.body, heading_.separator, heading_.header);
  }

  bool find_emer() {
    if (options_.header == false) return false;
    for (std::string_view rest = text_; !rest.empty();) {
      const std::string_view line = take_line(rest);
      for (const char separator : separator_ ? std::string(1, *separator_) : "\t,;") {
        Record record;
        if (std::string_view copy = line; !copy.empty()) take_record(copy, separator, record);
        if (!is_emer_header(record, separator)) continue;
        heading_.separator = separator;
        heading_.width = record.used();
        heading_.emer = true;
        try {
          heading_.columns = emer_columns(record);
        } catch (const Error& error) {
          context_.refuse(line.data(), "{}", error.reason());
        }
        heading_.holds_values.resize(heading_.width);
        for (const TextColumn& column : heading_.columns)
          heading_.holds_values[column.first_field] = column.dtype != DType::string;
        start_at(line.data(), true);
        return true;
      }
      if (!trimmed(line).empty() && !is_comment(line)) break;
    }
    return false;
  }

  void find_plain() {
    RecordSample sample = separator_ ? RecordSample(text_, *separator_) : sample_by_best_separator(text_, options_);
    if (options_.ragged) pad_to_the_widest(sample);
    heading_.separator = sample.separator;
    heading_.width = sample.width;
    if (sample.records.empty()) return start_at(text_.data() + text_.size(), false);

    const TableStart start = find_table_start(sample, options_);
    heading_.holds_values = start.holds_values;
    start_at(start.record->text.data(), start.is_header);
    std::vector<std::string> names;
    if (start.is_header) {
      names = names_in_header(start);
      take_units();
      warn_of_numbers_as_names();
    } else if (options_.header != false) {
      names = names_above(*start.record);
    }
    if (names.empty() && options_.header == true) {
      take_record(first_.body, heading_.separator, heading_.header);
      names = names_in_header({.record = &heading_.header});
    }
    if (names.empty() && !options_.header.has_value()) check_headless(sample, start);
    if (!names.empty() && !options_.header.has_value()) look_for_a_title(start);
    names.resize(heading_.width);
    heading_.columns = columns_named(names);
    if (sample.layout.fields.size() == heading_.width) heading_.layout = sample.layout;
  }

  void look_for_a_title(const TableStart& start) {
    if (heading_.width < 2 || heading_.value_fields() == 0 || start.lacks_first_name) return;
    if (!start.is_header && !first_.naming_line) return;
    const std::string_view line = start.is_header ? start.record->text : first_.preamble[*first_.naming_line];
    const bool is_list = line.find_first_of(",;") != std::string_view::npos;
    if (!start.is_in_doubt && (is_list || wording_of(line) != Wording::phrase)) return;
    const std::string_view start_of_text(context_.text.data(), first_.body.data());
    first_.possible_title = start.is_header ? line : start_of_text.substr(start_of_text.rfind(line), line.size());
  }

  // `0,1,2,target` is as pandas names columns, but `5,oops,7` may be a row.
  void warn_of_numbers_as_names() const {
    const std::vector<TextField>& names = heading_.header.fields;
    if (options_.header || !heading_.holds_values[0] || names[0].quoted || !is_value(names[0])) return;
    if (names.size() > 2 && names[0].raw == "0" && names[1].raw == "1") return;
    context_.warn(
        names[0].raw.data(),
        "it is read as a header, not a row; TextOptions::header = true or TextOptions::header = false settles that");
  }

  // `A,absent` is a row, though it begins with a unit.
  bool has_unit_above_values(const Record& row) const {
    for (std::size_t i = 0; i < heading_.width; ++i) {
      if (heading_.holds_values[i] && !units_in({row.fields[i].text()}).empty())
        return !heading_.has_shape_of_rows(row);
    }
    return false;
  }

  void take_units() {
    if (first_.body.empty() || heading_.value_fields() == 0) return;
    std::string_view rest = first_.body;
    Record row;
    take_record(rest, heading_.separator, row);
    const bool is_commented = row.text.starts_with('#');
    std::vector<std::string> units =
        units_in(is_commented ? names_in(row.text, heading_.separator, heading_.width) : texts_of(row));
    const bool is_no_row =
        is_commented ? surely_units(units, row.text) : heading_.fits(row) && has_unit_above_values(row);
    if ((units.empty() || !is_no_row) && !(heading_.fits(row) && says_no_units(row))) return;
    units.resize(heading_.width);
    heading_.units = std::move(units);
    first_.units_line = row.text;
    first_.body = rest;
  }

  // From the last line above the rows that is no rule, label or row of units.
  std::vector<std::string> names_above(const Record& row) {
    const std::vector<std::string>& lines = first_.preamble;
    if (std::vector<std::string> names = legend_names(lines, heading_.width); !names.empty()) return names;
    if (std::vector<std::string> names = numbered_names(lines, heading_.width); !names.empty()) return names;
    const std::optional<std::size_t> date_field = heading_.separator == ' ' ? date_field_of(row) : std::nullopt;
    for (std::size_t i = lines.size(); i-- > skipped_lines_;) {
      if (lines[i].find_first_not_of("#-= \t") == std::string::npos || labels_a_block(lines[i], first_.body)) continue;
      std::vector<std::string> names = names_in(without_note(lines[i]), heading_.separator, heading_.width);
      if (names.empty()) names = names_in(lines[i], heading_.separator, heading_.width);
      if (is_comment(lines[i]) && is_prose(names)) continue;
      if (heading_.units.empty() && i > 0 && surely_units(units_in(names), lines[i]) &&
          !names_in(lines[i - 1], heading_.separator, heading_.width).empty()) {
        heading_.units = units_in(names);
        continue;
      }
      if (names.empty() && (date_field || !heading_.holds_values[0]) && heading_.width > 2)
        names = names_but_one(lines[i], date_field);
      if (!is_comment(lines[i]) && heading_.separator != ' ') names.clear();
      if (!names.empty()) first_.naming_line = i;
      return names;
    }
    return {};
  }

  // A date and a time have one name, or row labels have none.
  std::vector<std::string> names_but_one(const std::string& line, std::optional<std::size_t> date_field) {
    std::vector<std::string> names = names_in(line, heading_.separator, heading_.width - 1);
    if (names.empty() || is_sentence(names)) return {};
    if (date_field) {
      heading_.date_field = date_field;
      heading_.holds_values.erase(heading_.holds_values.begin() + static_cast<std::ptrdiff_t>(*date_field));
      --heading_.width;
    } else {
      names.insert(names.begin(), "");
    }
    return names;
  }

  std::vector<std::string> names_in_header(const TableStart& start) const {
    const bool may_have_guards = options_.guard_formulas && heading_.separator != '\t';
    std::vector<std::string> names(start.lacks_first_name ? 1 : 0);
    for (const TextField& field : start.record->fields) {
      const bool has_guard = may_have_guards && field.raw.starts_with('\'') && looks_like_formula(field.raw);
      names.push_back(field.text().substr(has_guard ? 1 : 0));
      if (heading_.separator == ' ' && !field.quoted) drop_comma(names.back());
    }
    return names;
  }

  void check_headless(const RecordSample& sample, const TableStart& start) const {
    const Record& first = *start.record;
    const bool has_text_column = std::ranges::count(start.holds_values, false) != 0;
    const bool could_be_header =
        counts_the_columns(first, sample.width) || !std::ranges::all_of(first.fields, is_value);
    if (!could_be_header && !sample.is_first(first)) {
      const Record& above = *(&first - 1);
      context_.warn(above.text.data(),
                    "'{}' does not name {} columns, so they are named by position; quote names that have spaces",
                    abridged(above.text, 60), sample.width);
    } else if (has_text_column || !sample.is_first(first) || counts_the_columns(first, sample.width)) {
      context_.warn(
          first.text.data(),
          "it is read as a row, not a header; TextOptions::header = true or TextOptions::header = false settles that");
    }
  }

  const TextContext& context_;
  const TextOptions& options_;
  std::string_view text_;
  std::optional<char> separator_;
  std::size_t skipped_lines_ = 0;  // of the preamble
  FirstHeading first_;
  Heading& heading_ = first_.heading;
};

}  // namespace

void Heading::take_row(std::string_view& text, Record& row) const {
  take_record(text, separator, row);
  if (separator == ' ' && row.fields.size() < width) restore_fields(row, layout, width);
  if (date_field && *date_field + 1 < row.fields.size() && date_field_of(row) == date_field) {
    const auto time = row.fields.begin() + static_cast<std::ptrdiff_t>(*date_field) + 1;
    time[-1].raw = {time[-1].raw.data(), time->raw.data() + time->raw.size()};
    row.fields.erase(time);
  }
  if (!date_field && (holds_values.empty() || holds_values.back())) drop_trailing_comment(row, separator, width);
}

bool Heading::has_shape_of_rows(const Record& record) const {
  if (!fits(record)) return false;
  for (std::size_t i = 0; i < holds_values.size(); ++i) {
    if (holds_values[i] && is_word(record.fields[i])) return false;
  }
  return true;
}

std::size_t Heading::value_fields() const { return static_cast<std::size_t>(std::ranges::count(holds_values, true)); }

bool Heading::has_names() const { return std::ranges::any_of(columns, has_name); }

Heading heading_named(const std::vector<std::string>& names, char separator) {
  Heading heading{.separator = separator, .width = names.size(), .columns = columns_named(names)};
  make_names_distinct(heading.columns);
  return heading;
}

FirstHeading find_heading(const TextContext& context, std::string_view text, std::optional<char> separator) {
  return Finder(context, text, separator).find();
}

}  // namespace datafs::detail

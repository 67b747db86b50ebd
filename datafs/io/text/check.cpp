#include "datafs/io/text/check.hpp"

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/names.hpp"
#include "datafs/io/text/record_sample.hpp"
#include "datafs/io/text/touching.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_checked_rows = 64;

// The rows under the first heading.
std::vector<Record> first_rows(const Cut& cut, std::size_t most) {
  std::vector<Record> rows;
  for (const TextStretch& stretch : cut.stretches) {
    if (cut.blocks[stretch.block].heading != 0) break;
    for (std::string_view rest = stretch.text; !rest.empty();) {
      if (rows.size() == most) return rows;
      cut.headings.front().take_row(rest, rows.emplace_back());
    }
  }
  return rows;
}

bool has_only_values(const Record& record) {
  return std::ranges::all_of(record.fields,
                             [](const TextField& field) { return field.raw.empty() || is_value(field); });
}

bool could_belong_to_table(const Record& title, bool is_last, const Heading& heading) {
  if (has_only_values(title)) return true;
  const bool may_have_touching_numbers = heading.separator == ' ' && heading.header.fields.empty() &&
                                         title.text.find_first_not_of(" +-.0123456789DE*") == std::string_view::npos;
  if (may_have_touching_numbers && has_value({.fields = divided_at_signs(title)})) return true;
  if (heading.width == 1 || heading.separator == ' ') return false;
  // Among text, nothing tells a title with a separator in it from a header or a row.
  if (heading.value_fields() == 0 && title.used() > 1) return true;
  return heading.header.fields.empty() && (has_value(title) || (is_last && title.used() > 1));
}

void check_titles(const TextContext& context, const FirstHeading& first) {
  const std::vector<Record> titles = uncommented_records(first.titles, first.heading.separator);
  for (const Record& title : titles) {
    if (!could_belong_to_table(title, &title == &titles.back(), first.heading)) continue;
    context.refuse(title.text.data(), "it has {} fields, but line {} has {}", title.fields.size(),
                   line_number(context.text, first.titles.data() + first.titles.size()), first.heading.width);
  }
}

// A line of numbers below the last row may be a summary.
void check_strays(const TextContext& context, const Cut& cut) {
  for (const std::string_view line : cut.first_strays) {
    if (cut.stretches.empty() || line.data() > cut.stretches.back().text.data()) return;
    const WordCount count = count_words(line);
    if (count.numbers > std::max<std::size_t>(count.words, 1)) {
      context.refuse(line.data(), "'{}' has numbers that belong in none of the table's {} columns",
                     abridged(trimmed(line), 60), cut.headings.front().width);
    }
  }
}

// Two fields of digits below a title, such as `1,5`, may as well be one number.
void check_commas(const TextContext& context, const FirstHeading& first, const Cut& cut) {
  const Heading& heading = first.heading;
  if (heading.separator != ',' || heading.width != 2 || heading.has_names() || context.options().header) return;
  if (context.options().separator || uncommented_records(first.titles, ',').empty()) return;
  const std::vector<Record> rows = first_rows(cut, most_checked_rows);
  if (!rows.empty() &&
      std::ranges::all_of(rows, [](const Record& row) { return plain_form(row.text, ',').has_value(); }))
    context.refuse(rows[0].text.data(), "'{}' is two fields, or a number with a decimal comma", rows[0].text);
}

// In `1,50 234,75` the commas seem to set apart three numbers.
void check_spaces(const TextContext& context, const Cut& cut) {
  if (cut.headings.front().separator != ',' || cut.stretches.empty()) return;
  std::string_view rest = cut.stretches.front().text;
  for (std::size_t i = 0; i < most_checked_rows && !rest.empty(); ++i) {
    const Record row = words_of(take_line(rest));
    if (row.fields.size() < 2 || !has_only_values(row)) return;
  }
  context.refuse(cut.stretches.front().text.data(), "either commas or spaces may separate its numbers");
}

bool has_lone_bracket(std::string_view text) {
  const auto count = [&](char c) { return std::ranges::count(text, c); };
  return count('(') != count(')') || count('[') != count(']');
}

// A column that has a name may hold lists, if it is one of several. Half a vector is never a list.
bool hides_numbers(const TextField& field, bool is_named) {
  if (field.quoted || !is_word(field)) return false;
  const WordCount count = count_words(field.raw);
  if (count.numbers == 0) return false;
  if (has_lone_bracket(field.raw)) return count.words == 0;
  const bool is_list = field.raw.find_first_of("([{") == 0;
  return !is_named && !is_list && (count.numbers > count.words || field.raw.find('\t') != std::string_view::npos);
}

// Such as `loss=0.5`, or `It took 5 hours.`
bool has_number_among_words(const TextField& field) {
  constexpr std::size_t longest_label = 5;
  const WordCount count = count_words(field.raw);
  if (field.quoted || count.numbers == 0 || count.words == 0) return false;
  return field.raw.find_first_of("=:") != std::string_view::npos || field.raw.ends_with('.') ||
         count.numbers + count.words > longest_label;
}

// Whether the header could be the first line of some prose.
bool lacks_plain_names(const Heading& heading) {
  const Record& header = heading.header;
  if (!heading.has_names()) return true;
  if (header.fields.empty() || header.fields[0].quoted) return false;
  if (header.text.ends_with('.') || std::ranges::any_of(header.fields, has_number_among_words)) return true;
  return heading.width == 1 ? count_words(header.text).words > 1 : heading.separator == ' ' && has_value(header);
}

bool is_prose_in_columns(const Heading& heading, std::span<const Record> rows) {
  const auto in_column = [&](std::size_t i, auto is_such) {
    return static_cast<std::size_t>(
        std::ranges::count_if(rows, [&](const Record& row) { return is_such(row.fields[i]); }));
  };
  std::size_t of_sentences = 0;
  std::size_t mixed = 0;
  for (std::size_t i = 0; i < heading.width; ++i) {
    of_sentences += 4 * in_column(i, has_number_among_words) > rows.size() ? 1 : 0;
    mixed += 4 * std::min(in_column(i, is_value), in_column(i, is_word)) > rows.size() ? 1 : 0;
  }
  const bool has_lines_of_unlike_kinds = heading.separator == ' ' && mixed > 1;
  return has_lines_of_unlike_kinds || of_sentences > heading.value_fields() - std::min(mixed, heading.value_fields());
}

// As when a few lines of a log happen to have as many words as each other.
bool is_found_by_chance(const FirstHeading& first, const Cut& cut, std::size_t rows) {
  const Heading& heading = first.heading;
  if (2 * heading.value_fields() >= heading.width || rows == most_checked_rows) return false;
  const auto has_number = [](const Record& line) { return count_words(line.text).numbers != 0; };
  const auto titles = std::ranges::count_if(uncommented_records(first.titles, '\n'), has_number);
  const bool may_be_an_export = heading.separator != ' ' && !lacks_plain_names(heading);
  return !may_be_an_export && static_cast<std::size_t>(titles) + cut.strays > rows;
}

std::size_t offset_in(const Record& row, std::size_t field) {
  return static_cast<std::size_t>(row.fields[field].raw.data() - row.text.data());
}

// As when columns are aligned, and the row's last field stands where a later one does in a full row.
bool has_a_hole(const Record& row, const Record& full) {
  const std::size_t count = row.fields.size();
  return count != 0 && row.text.find("   ") != std::string_view::npos &&
         offset_in(row, count - 1) + row.fields.back().raw.size() > offset_in(full, count);
}

// Without names, a short line may as well be a count, or the rest of a row that was wrapped. If only the header is
// short, it may lack its first name.
bool rows_lack_their_last_fields(const Cut& cut) {
  constexpr std::size_t most_fields = 1 << 18;
  const Heading& heading = cut.headings.front();
  const std::vector<Record> rows = first_rows(cut, most_checked_rows + most_fields / (heading.width + 1));
  const auto fits = [&](const Record& row) { return heading.fits(row); };
  const auto full = std::ranges::find_if(rows, fits);
  if (!heading.has_names() && (heading.separator == ' ' || full != rows.begin())) return false;
  if (!heading.columns.empty() && heading.has_names() && !has_name(heading.columns.back()) &&
      std::ranges::all_of(rows, fits))
    return false;
  if (heading.separator != ' ' || full == rows.end()) return true;
  return std::ranges::none_of(
      rows, [&](const Record& row) { return row.fields.size() < heading.width && has_a_hole(row, *full); });
}

}  // namespace

void check_lines(const TextContext& context, const FirstHeading& first, const Cut& cut) {
  check_titles(context, first);
  check_commas(context, first, cut);
}

void check_fields(const TextContext& context, const FirstHeading& first, const Cut& cut) {
  const Heading& heading = first.heading;
  check_strays(context, cut);
  check_spaces(context, cut);
  if (heading.emer || heading.value_fields() == heading.width) return;
  std::vector<Record> rows = first_rows(cut, most_checked_rows);
  if (is_found_by_chance(first, cut, rows.size())) refuse_as_prose(context.text);
  for (Record& row : rows) row.fields.resize(heading.width);
  if (lacks_plain_names(heading) && is_prose_in_columns(heading, rows)) refuse_as_prose(context.text);
  for (const TextColumn& column : heading.columns) {
    const std::size_t i = column.first_field;
    const bool is_named = has_name(column) && heading.width > 1;
    const auto hides = [&](const Record& row) { return hides_numbers(row.fields[i], is_named); };
    if (2 * static_cast<std::size_t>(std::ranges::count_if(rows, hides)) <= rows.size()) continue;
    const std::string_view field = std::ranges::find_if(rows, hides)->fields[i].raw;
    context.refuse(field.data(), "the field '{}' has numbers that no separator sets apart", abridged(field, 60));
  }
}

bool could_be_advised(const TextContext& context, const Cut& cut) {
  const Heading& heading = cut.headings.front();
  const bool has_odd_header =
      (heading.width == 1 && heading.header.text.find(',') != std::string_view::npos) ||
      (heading.separator == ' ' && std::ranges::any_of(heading.header.fields, has_number_among_words));
  if (has_odd_header || context.numbers_as_text != 0) return false;
  if ((cut.strays != 0 || cut.headings.size() > 1) && context.warnings != 0) return false;
  return !context.options().ragged || (cut.strays == 0 && rows_lack_their_last_fields(cut));
}

bool is_wordy(std::string_view text) {
  const std::vector<Record> lines = RecordSample(text, '\n').records;
  const auto wordy = std::ranges::count_if(lines, [](const Record& line) {
    const WordCount count = count_words(line.text);
    return count.words > 1 && count.words >= count.numbers && line.text.find(' ') != std::string_view::npos;
  });
  return 2 * static_cast<std::size_t>(wordy) > lines.size();
}

bool lacks_regular_rows(std::string_view text, const Heading& heading) {
  if (heading.separator == ' ' && lacks_plain_names(heading)) return true;
  const RecordSample sample(text, heading.separator);
  return sample.width < 2 || 3 * sample.count_fitting() < 2 * sample.records.size();
}

void refuse_as_prose(std::string_view text) {
  const bool has_numbers = text.find_first_of("0123456789") != std::string_view::npos;
  fail(Errc::malformed, "it is prose{}, not a table", has_numbers ? " with numbers in it" : "");
}

}  // namespace datafs::detail

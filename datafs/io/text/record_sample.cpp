#include "datafs/io/text/record_sample.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "datafs/io/text/blocks.hpp"
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/names.hpp"
#include "datafs/io/text/touching.hpp"
#include "datafs/io/text/units.hpp"
#include "datafs/model/detail/roles.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_sampled_records = 256;
constexpr std::size_t least_sampled_records = 8;
constexpr std::size_t most_sampled_bytes = std::size_t{4} << 20;

// The commonest number of fields, less those at the end that are always empty.
std::size_t usual_width(const std::vector<Record>& records) {
  std::map<std::size_t, std::size_t> counts;
  for (const Record& record : records) ++counts[record.fields.size()];
  const auto is_rarer = [](auto a, auto b) { return a.second < b.second; };
  const std::size_t commonest = std::max_element(counts.rbegin(), counts.rend(), is_rarer)->first;
  std::size_t width = 1;
  for (const Record& record : records) {
    if (record.used() <= commonest) width = std::max(width, record.used());
  }
  return width;
}

// Rows of another width follow a comment, or a header that has a name of the one before.
bool starts_another_block(const std::vector<Record>& above, const Record& record, bool after_comment) {
  if (above.empty() || above.back().fields.size() == record.fields.size() || !has_value(above.back())) return false;
  if (has_value(record))
    return after_comment && std::ranges::all_of(above.back().fields, is_value) && above.back().fields.size() > 1;
  const auto header = std::find_if_not(above.rbegin(), above.rend(), has_value);
  if (header == above.rend() || header->fields.size() != above.back().fields.size() || header->used() < 2) return false;
  std::unordered_set<std::string_view> names;
  for (const TextField& name : header->fields) names.insert(name.raw);
  names.erase("");
  return std::ranges::any_of(record.fields, [&](const TextField& name) { return names.contains(name.raw); });
}

// The names above a row say whether `0.5-1.5` is two numbers or a range. Without them, it takes a wide number.
void divide_touching_numbers(Record& row, std::string_view line_of_names) {
  constexpr std::size_t narrowest = 7, longest_name = 200;
  std::vector<TextField> divided = divided_at_signs(row);
  if (divided.size() == row.fields.size()) return;
  if (line_of_names.size() > longest_name * divided.size()) line_of_names = "";
  if (row.fields.size() > 1 && !names_in(line_of_names, ' ', row.fields.size()).empty()) return;
  const auto touches_and_is_wide = [](const TextField& a, const TextField& b) {
    return a.raw.data() + a.raw.size() == b.raw.data() && b.raw.size() >= narrowest;
  };
  if (std::ranges::adjacent_find(divided, touches_and_is_wide) != divided.end() ||
      !names_in(line_of_names, ' ', divided.size()).empty())
    row.fields = std::move(divided);
}

// Takes a line that is a comment, or a banner of asterisks, off `text`.
std::optional<std::string_view> take_comment(std::string_view& text) {
  std::string_view rest = text;
  const std::string_view line = take_line(rest);
  if (!is_comment(line) && !is_overflow(trimmed(line.substr(0, line.find_last_not_of(",;") + 1)))) return std::nullopt;
  text = rest;
  return line;
}

// Spaces are common within text, so they separate only what is mostly numbers, or has a header that they divide.
bool spaces_make_a_table(const RecordSample& sample) {
  const Record& first = *sample.first_fitting();
  const bool first_is_all_values = std::ranges::all_of(first.fields, is_value);
  if (sample.records.size() == 1) return first_is_all_values;
  const auto is_row = [&](const Record& record) { return sample.fits(record) && has_value(record); };
  const auto rows = static_cast<std::size_t>(std::ranges::count_if(sample.records, is_row));
  const bool ends_in_numbers =
      is_row(sample.records.back()) && std::ranges::all_of(sample.records.back().fields, is_value);
  if (2 * rows < sample.count_fitting() && !ends_in_numbers) return false;
  return first_is_all_values || sample.follows_r_header(first) || !has_value(first) || sample.is_first(first) ||
         date_field_of(first).has_value();
}

bool makes_a_table(const RecordSample& sample) {
  if (sample.width < 2 || sample.first_fitting() == nullptr) return false;
  return sample.separator != ' ' || spaces_make_a_table(sample);
}

// As in `a,b,c;d`: text that has a semicolon in each line, and more commas.
bool commas_win_a_tie(const RecordSample& sample, const RecordSample& best) {
  if (sample.separator != ',' || best.separator != ';') return false;
  return sample.width > best.width && !has_value(best.records.back());
}

bool is_better(const RecordSample& sample, const RecordSample& best) {
  // Spaces must do clearly better, or a title would win them the file.
  const std::size_t handicap = sample.separator == ' ' ? best.records.size() / 2 : 0;
  if (sample.count_fitting() > best.count_fitting() + handicap) return true;
  return sample.count_fitting() == best.count_fitting() && commas_win_a_tie(sample, best);
}

bool is_one_column_with_trailing_separators(const RecordSample& sample) {
  return std::ranges::all_of(sample.records,
                             [](const Record& record) { return record.fields.size() > 1 && record.used() <= 1; });
}

bool has_title_then_header(const RecordSample& sample) {
  return sample.records.size() > 2 && !has_value(sample.records[1]) && has_value(sample.records[2]);
}

// Where no separator makes a table, the rows that do not fit are to be reported against that of the first line.
RecordSample sample_by_first_line(std::string_view text, const TextOptions& options) {
  for (const char separator : {'\t', ';', ','}) {
    if (separator == ',' && options.decimal == ',') continue;
    RecordSample sample(text, separator);
    if (sample.records.empty()) continue;
    if (is_one_column_with_trailing_separators(sample)) return sample;
    sample.width = sample.records.front().used();
    if (sample.width > 1 && !has_title_then_header(sample)) return sample;
  }
  return {text, '\n'};
}

// R numbers the rows from 1. Below `step loss` those numbers are the steps, unless the next field rises too.
bool has_numbers_of_r(const Record& header, std::span<const Record> rows) {
  std::size_t number = 0;
  const auto is_next = [&](const Record& row) {
    return row.fields.size() > 1 && row.fields[0].raw == std::to_string(++number);
  };
  if (!std::ranges::all_of(rows, is_next) || is_sentence(texts_of(header))) return false;
  const auto second = [](const Record& row) { return parse_plain_number(row.fields[1].raw); };
  const auto is_step = [&](const Record& row) { return second(row).kind == PlainNumber::Kind::integer; };
  const auto step = [&](const Record& row) { return second(row).integer; };
  return !is_counter_name(header.fields[0].raw) ||
         (std::ranges::all_of(rows, is_step) && std::ranges::is_sorted(rows, {}, step));
}

}  // namespace

bool is_value(const TextField& field) { return looks_like_number(field.raw) || parse_bool(field.raw); }
bool has_value(const Record& record) { return std::ranges::any_of(record.fields, is_value); }

bool is_word(const TextField& field) {
  return !is_value(field) && !is_missing_among_numbers(field.raw) && !as_quantity(field.raw);
}

std::vector<Record> uncommented_records(std::string_view text, char separator) {
  std::vector<Record> records;
  while (!text.empty()) {
    if (take_comment(text)) continue;
    take_record(text, separator, records.emplace_back());
    if (records.back().blank()) records.pop_back();
  }
  return records;
}

RecordSample::RecordSample(std::string_view text, char separator) : separator(separator) {
  const std::size_t whole = text.size();
  const auto wants_more = [&] {
    if (records.size() < least_sampled_records) return true;
    return records.size() < most_sampled_records && whole - text.size() < most_sampled_bytes;
  };
  bool after_comment = false;
  std::string_view line_of_names;
  while (!text.empty() && wants_more()) {
    if (const auto comment = take_comment(text)) {
      if (!is_rule(*comment)) line_of_names = *comment;
      after_comment = true;
      continue;
    }
    Record record;
    take_record(text, separator, record);
    drop_trailing_comment(record, separator, std::nullopt);
    if (separator == ' ' && !record.blank()) {
      divide_touching_numbers(record, line_of_names);
      if (!has_value(record) && !is_rule(record.text)) line_of_names = record.text;
    }
    if (!record.blank() && starts_another_block(records, record, std::exchange(after_comment, false))) break;
    const bool is_cut_short = record.open_quote && !records.empty();
    if (!record.blank() && !is_cut_short) records.push_back(std::move(record));
  }
  if (separator == ' ') layout = layout_of(records);
  for (Record& record : records) {
    if (record.fields.size() < layout.fields.size()) restore_fields(record, layout, layout.fields.size());
  }
  if (!records.empty()) width = usual_width(records);
}

std::size_t RecordSample::count_fitting() const {
  return static_cast<std::size_t>(std::ranges::count_if(records, [&](const Record& record) { return fits(record); }));
}

const Record* RecordSample::first_fitting() const {
  const auto found = std::ranges::find_if(records, [&](const Record& record) { return fits(record); });
  return found != records.end() ? &*found : nullptr;
}

bool RecordSample::follows_r_header(const Record& row) const {
  if (is_first(row)) return false;
  const Record& above = *(&row - 1);
  if (above.fields.size() + 1 != width) return false;
  if (row.fields[0].quoted && std::ranges::all_of(above.fields, &TextField::quoted)) return true;
  if (has_value(above) || !has_value(row) || (separator == ' ' && date_field_of(row))) return false;
  if (width < 3 && (separator != ' ' || !is_value(row.fields[1]))) return false;
  if (has_numbers_of_r(above, {&row, records.data() + records.size()})) return true;
  if (width < 3) return false;
  // As pandas and R print a table: no name stands over the labels.
  const bool is_indented =
      separator == ' ' && above.fields[0].raw.data() - above.text.data() >=
                              row.fields[0].raw.data() + row.fields[0].raw.size() - row.text.data();
  return is_indented || (!is_value(row.fields[0]) && std::ranges::all_of(std::span(row.fields).subspan(1), is_value));
}

std::optional<std::size_t> date_field_of(const Record& row) {
  const auto is_digits_with = [](std::string_view text, std::string_view marks) {
    const auto count = std::ranges::count_if(text, [&](char c) { return marks.find(c) != std::string_view::npos; });
    return count != 0 && text.find_first_of("0123456789") == 0 &&
           text.find_first_not_of("0123456789-/.:,+Z") == std::string_view::npos;
  };
  for (std::size_t i = 0; i + 1 < row.fields.size(); ++i) {
    if (!is_value(row.fields[i]) && is_digits_with(row.fields[i].raw, "-/.") &&
        is_digits_with(row.fields[i + 1].raw, ":"))
      return i;
  }
  return std::nullopt;
}

RecordSample sample_by_best_separator(std::string_view text, const TextOptions& options) {
  const bool commas_are_all_decimal = options.decimal == ',' && text.find('"') == std::string_view::npos;
  std::optional<RecordSample> best;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    if (separator == ',' && commas_are_all_decimal) continue;
    if (separator != ' ' && text.size() < most_sampled_bytes && text.find(separator) == std::string_view::npos)
      continue;
    if (separator != ',' && best && best->count_fitting() == best->records.size()) continue;
    RecordSample sample(text, separator);
    if (makes_a_table(sample) && (!best || is_better(sample, *best))) best = std::move(sample);
  }
  return best ? std::move(*best) : sample_by_first_line(text, options);
}

}  // namespace datafs::detail

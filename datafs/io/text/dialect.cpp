#include "datafs/io/text/dialect.hpp"

#include <algorithm>
#include <map>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/header.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t sampled_records = 256;
constexpr std::size_t sampled_bytes = std::size_t{4} << 20;

bool is_value(const Field& field) { return looks_like_number(field.raw) || parse_bool(field.raw); }
bool has_value(const Record& record) { return std::ranges::any_of(record.fields, is_value); }

// The first records as one separator divides them, without comments and blank lines.
struct Sample {
  Sample(std::string_view text, char separator) : separator(separator) {
    const char* begin = text.data();
    while (!text.empty() && records.size() < sampled_records &&
           (records.size() < 8 || text.data() < begin + sampled_bytes)) {
      if (std::string_view rest = text; is_comment(take_line(rest))) {
        text = rest;
        continue;
      }
      take_record(text, separator, records.emplace_back());
      if (records.back().blank() || (records.back().open_quote && records.size() > 1)) records.pop_back();
    }
    if (!records.empty()) find_width();
  }

  // The commonest number of fields, less those at the end that are always empty.
  void find_width() {
    std::map<std::size_t, std::size_t> counts;
    for (const Record& record : records) ++counts[record.fields.size()];
    const std::size_t usual =
        std::max_element(counts.rbegin(), counts.rend(), [](auto a, auto b) { return a.second < b.second; })->first;
    width = 1;
    for (const Record& record : records) {
      if (record.used() <= usual) width = std::max(width, record.used());
    }
  }

  bool fits(const Record& record) const { return record.fields.size() >= width && record.used() <= width; }
  std::size_t fitting() const {
    return static_cast<std::size_t>(std::ranges::count_if(records, [&](const Record& record) { return fits(record); }));
  }
  const Record* first_fitting() const {
    const auto found = std::ranges::find_if(records, [&](const Record& record) { return fits(record); });
    return found != records.end() ? &*found : nullptr;
  }

  // R leaves the row names without a header field.
  bool follows_r_header(const Record& row) const {
    if (&row == records.data() || !row.fields[0].quoted) return false;
    const std::vector<Field>& above = (&row - 1)->fields;
    return above.size() + 1 == width && std::ranges::all_of(above, &Field::quoted);
  }

  // Spaces are common within text, so they separate only what is mostly numbers, or has a header that they divide.
  bool is_plausible() const {
    if (width < 2 || first_fitting() == nullptr) return false;
    if (separator != ' ') return true;
    const Record& first = *first_fitting();
    const auto rows =
        std::ranges::count_if(records, [&](const Record& record) { return fits(record) && has_value(record); });
    if (records.size() > 1 && 2 * static_cast<std::size_t>(rows) < fitting()) return false;
    return std::ranges::all_of(first.fields, is_value) || follows_r_header(first) ||
           (records.size() > 1 && (!has_value(first) || &first == records.data()));
  }

  char separator;
  std::vector<Record> records;
  std::size_t width = 0;
};

class Finder {
 public:
  explicit Finder(const TextContext& context) : context_(context), options_(context.options()), text_(context.text) {}

  Dialect find() && {
    for (std::size_t i = 0; i < options_.skip && !text_.empty(); ++i) keep_above(take_line(text_));
    separator_ = options_.separator;
    if (std::string_view rest = text_; take_line(rest).size() == 5 && text_.starts_with("sep=")) {  // Excel's hint
      separator_ = separator_.value_or(text_[4]);
      text_ = rest;
    }
    if (!find_emer()) find_plain();
    make_names_distinct(dialect_.columns);
    return std::move(dialect_);
  }

 private:
  void keep_above(std::string_view line) {
    const std::string padding = {' ', '\t', dialect_.separator};
    line = line.substr(0, line.find_last_not_of(padding) + 1);
    if (!line.empty()) dialect_.preamble.emplace_back(line);
  }

  void start_at(const char* first, const Record* header) {
    for (std::string_view above(text_.data(), first); !above.empty();) keep_above(take_line(above));
    dialect_.body = {first, text_.data() + text_.size()};
    if (header != nullptr) take_record(dialect_.body, dialect_.separator, dialect_.header);
  }

  bool find_emer() {
    if (options_.header == false) return false;
    for (std::string_view rest = text_; !rest.empty();) {
      const std::string_view line = take_line(rest);
      for (const char separator : separator_ ? std::string(1, *separator_) : "\t,;") {
        Record record;
        if (std::string_view copy = line; !copy.empty()) take_record(copy, separator, record);
        if (!is_emer_header(record, separator)) continue;
        dialect_.separator = separator;
        dialect_.width = record.used();
        dialect_.emer = true;
        try {
          dialect_.columns = emer_columns(record);
        } catch (const Error& error) {
          context_.refuse(line.data(), "{}", error.reason());
        }
        dialect_.starts_with_text = dialect_.columns.front().dtype == DType::string;
        start_at(line.data(), &record);
        return true;
      }
      if (!trimmed(line).empty() && !is_comment(line)) break;
    }
    return false;
  }

  Sample choose_sample() const {
    if (separator_) return {text_, *separator_};
    std::optional<Sample> best;
    for (const char separator : {'\t', ';', ',', '|', ' '}) {
      if (separator == ',' && options_.decimal == ',' && text_.find('"') == std::string_view::npos) continue;
      Sample sample(text_, separator);
      if (!sample.is_plausible()) continue;
      // Spaces must do clearly better, or a title would win them the file.
      const bool better = !best ||
                          sample.fitting() > best->fitting() + (separator == ' ' ? best->records.size() / 2 : 0) ||
                          (separator == ',' && sample.fitting() == best->fitting() &&
                           !has_value(best->records.back()) && sample.width > best->width && best->separator == ';');
      if (better) best = std::move(sample);
    }
    if (best) return std::move(*best);
    // Rows that do not fit are then reported against the separator of the first line.
    for (const char separator : {'\t', ';', ','}) {
      Sample sample(text_, separator);
      if (sample.records.empty() || (separator == ',' && options_.decimal == ',')) continue;
      const auto trails = [](const Record& record) { return record.fields.size() > 1 && record.used() <= 1; };
      if (std::ranges::all_of(sample.records, trails)) return sample;
      // One line with the separator is a title if a header follows it.
      const bool title = sample.records.size() > 2 && !has_value(sample.records[1]) && has_value(sample.records[2]);
      sample.width = sample.records.front().used();
      if (sample.width > 1 && !title) return sample;
    }
    return {text_, '\n'};
  }

  // Which fields hold numbers, going by the later records.
  static std::vector<bool> value_fields(const Sample& sample) {
    std::vector<bool> values(sample.width);
    for (std::size_t i = 0; i < sample.width; ++i) {
      std::size_t numbers = 0;
      std::size_t others = 0;
      for (const Record& record : std::span(sample.records).subspan(sample.records.size() / 3)) {
        if (!sample.fits(record) || is_missing_mark(record.fields[i].raw)) continue;
        ++(is_value(record.fields[i]) ? numbers : others);
      }
      values[i] = numbers > 0 && 2 * numbers >= others;
    }
    return values;
  }

  // Whether a record has names where the rows have numbers.
  static bool names_values(const Record& record, const Sample& sample, const std::vector<bool>& values) {
    const Record& last = sample.records.back();
    bool counts = record.fields[0].blank() && values[0] && sample.width > 1;  // pandas: `,0,1,2`
    for (std::size_t i = 0; i < sample.width; ++i) {
      const Field& field = record.fields[i];
      const bool quoted_apart =
          field.quoted && sample.fits(last) && !last.fields[i].quoted && field.raw.find(',') == std::string_view::npos;
      if (values[i] && (quoted_apart || (!is_value(field) && !is_missing_mark(field.raw)))) return true;
      counts = counts && (i == 0 || field.raw == std::to_string(i - 1));
    }
    return counts;
  }

  // Titles may be padded to the table's width, so the header is the fullest record above the first row.
  const Record* find_header(const Sample& sample, const std::vector<bool>& values, const Record*& first_row) const {
    const bool all_text = std::ranges::count(values, true) == 0;
    const Record* header = nullptr;
    first_row = nullptr;
    for (const Record& record : sample.records) {
      if (!sample.fits(record)) continue;
      const bool sparse = record.used() <= 2 && record.used() < sample.width;
      if (!all_text && !names_values(record, sample, values) && !(sparse && !has_value(record) && header == nullptr)) {
        if (first_row == nullptr) first_row = &record;
        if (!sparse || (header != nullptr && header->used() > 2)) break;
        continue;
      }
      if (header == nullptr || record.filled() > header->filled()) {
        header = &record;
        first_row = nullptr;
      }
      if (all_text && (record.used() > 1 || sample.width == 1)) break;
    }
    return header;
  }

  // Lines above a table are titles only if they are neither rows nor a header of another width.
  void check_above(const Sample& sample, const Record& start, bool has_header) const {
    for (const Record* record = sample.records.data(); record != &start; ++record) {
      const bool numbers =
          std::ranges::all_of(record->fields, [](const Field& field) { return field.raw.empty() || is_value(field); });
      if (sample.width == 1 && !numbers) continue;
      const bool lost_header = !has_header && record + 1 == &start && sample.separator != ' ' && record->used() > 1;
      const bool lost_row = !has_header && has_value(*record) && sample.separator != ' ';
      if (!numbers && !lost_header && !lost_row) continue;
      context_.refuse(record->text.data(),
                      "it has {} fields, but line {} has {}, so this is not one table; TextOptions::skip = N leaves "
                      "out the first N "
                      "lines, and TextOptions::ragged allows short rows",
                      record->fields.size(), line_number(context_.text, start.text.data()), start.fields.size());
    }
  }

  void find_plain() {
    Sample sample = choose_sample();
    for (const Record& record : sample.records) {
      if (options_.ragged) sample.width = std::max(sample.width, record.used());
    }
    dialect_.separator = sample.separator;
    dialect_.width = sample.width;
    if (sample.records.empty()) return start_at(text_.data() + text_.size(), nullptr);

    const std::vector<bool> values = value_fields(sample);
    dialect_.starts_with_text = !values[0];
    dialect_.all_text = std::ranges::count(values, true) == 0;
    const Record* first_row = nullptr;
    const Record* header = find_header(sample, values, first_row);
    // In one column any prose fits, so several lines of it are a preamble and not a name followed by text.
    if (sample.width == 1 && header != nullptr && first_row != nullptr && first_row - header > 2 &&
        options_.header != true)
      header = nullptr;
    if (options_.header == true && header == nullptr) header = sample.first_fitting();
    if (options_.header == false) first_row = header = nullptr;
    if (first_row == nullptr || (header == nullptr && options_.ragged))
      first_row = options_.ragged ? sample.records.data() : sample.first_fitting();
    if (first_row == nullptr) first_row = sample.records.data();
    std::vector<std::string> names;
    if (header == nullptr && !options_.header && sample.follows_r_header(*first_row)) {
      header = first_row - 1;
      names.emplace_back();
    }
    const Record& start = header != nullptr ? *header : *first_row;
    check_above(sample, start, header != nullptr);
    start_at(start.text.data(), header);

    if (header != nullptr) {
      const bool guarded = options_.guard_formulas && sample.separator != '\t';
      for (const Field& field : header->fields) {
        names.push_back(
            field.text().substr(guarded && field.raw.starts_with('\'') && looks_like_formula(field.raw) ? 1 : 0));
      }
    } else if (!options_.header) {
      names = names_in_comments(dialect_.preamble, sample.separator, sample.width);
      if (names.empty()) check_headless(sample, start, values);
    }
    names.resize(sample.width);
    dialect_.columns = columns_named(names);
  }

  void check_headless(const Sample& sample, const Record& first, const std::vector<bool>& values) const {
    if (sample.separator == ',' && sample.width == 2 && !separator_ &&
        std::ranges::all_of(sample.records,
                            [&](const Record& record) { return &record < &first || plain_form(record.text, ','); }) &&
        &first != sample.records.data()) {
      context_.refuse(first.text.data(),
                      "'{}' is two fields, or a number with a decimal comma; say which with TextOptions::separator = "
                      "',' or TextOptions::decimal = ','",
                      first.text);
    }
    bool counts = sample.width > 2;
    for (std::size_t i = 0; counts && i < sample.width; ++i)
      counts = i < first.fields.size() && first.fields[i].raw == std::to_string(i);
    if (counts || std::ranges::count(values, false) != 0 || &first != sample.records.data()) {
      context_.warn(
          first.text.data(),
          "it is read as a row, not a header; TextOptions::header = true or TextOptions::header = false settles that");
    }
  }

  const TextContext& context_;
  const TextOptions& options_;
  std::string_view text_;
  std::optional<char> separator_;
  Dialect dialect_;
};

}  // namespace

Dialect find_dialect(const TextContext& context) { return Finder(context).find(); }

}  // namespace datafs::detail

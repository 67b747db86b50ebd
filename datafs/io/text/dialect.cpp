#include "datafs/io/text/dialect.hpp"

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/header.hpp"
#include "datafs/io/text/table_start.hpp"

namespace datafs::detail {
namespace {

// Two fields of digits below a title, such as `1,5`, may as well be one number.
bool could_be_decimal_commas(const RecordSample& sample, const Record& first_row) {
  if (sample.separator != ',' || sample.width != 2 || sample.is_first(first_row)) return false;
  return std::all_of(&first_row, sample.records.data() + sample.records.size(),
                     [](const Record& record) { return plain_form(record.text, ',').has_value(); });
}

// `0,1,2`, as pandas names columns that have no names.
bool counts_the_columns(const Record& record, std::size_t width) {
  if (width <= 2 || record.fields.size() < width) return false;
  for (std::size_t i = 0; i < width; ++i) {
    if (record.fields[i].raw != std::to_string(i)) return false;
  }
  return true;
}

class Finder {
 public:
  explicit Finder(const TextContext& context) : context_(context), options_(context.options()), text_(context.text) {}

  Dialect find() && {
    for (std::size_t i = 0; i < options_.skip && !text_.empty(); ++i) keep_above(take_line(text_));
    separator_ = options_.separator;
    take_excel_hint();
    if (!find_emer()) find_plain();
    make_names_distinct(dialect_.columns);
    return std::move(dialect_);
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
    const std::string padding = {' ', '\t', dialect_.separator};
    line = line.substr(0, line.find_last_not_of(padding) + 1);
    if (!line.empty()) dialect_.preamble.emplace_back(line);
  }

  void start_at(const char* first, bool is_header) {
    for (std::string_view above(text_.data(), first); !above.empty();) keep_above(take_line(above));
    dialect_.body = {first, text_.data() + text_.size()};
    if (is_header) take_record(dialect_.body, dialect_.separator, dialect_.header);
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
        start_at(line.data(), true);
        return true;
      }
      if (!trimmed(line).empty() && !is_comment(line)) break;
    }
    return false;
  }

  void find_plain() {
    RecordSample sample = separator_ ? RecordSample(text_, *separator_) : sample_by_best_separator(text_, options_);
    if (options_.ragged) {
      for (const Record& record : sample.records) sample.width = std::max(sample.width, record.used());
    }
    dialect_.separator = sample.separator;
    dialect_.width = sample.width;
    if (sample.records.empty()) return start_at(text_.data() + text_.size(), false);

    const TableStart start = find_table_start(sample, context_);
    dialect_.starts_with_text = !start.holds_values[0];
    dialect_.all_text = std::ranges::count(start.holds_values, true) == 0;
    start_at(start.record->text.data(), start.is_header);

    std::vector<std::string> names;
    if (start.is_header) {
      names = names_in_header(start);
    } else if (!options_.header.has_value()) {
      names = names_in_comments(dialect_.preamble, sample.separator, sample.width);
      if (names.empty()) check_headless(sample, start);
    }
    names.resize(sample.width);
    dialect_.columns = columns_named(names);
  }

  std::vector<std::string> names_in_header(const TableStart& start) const {
    const bool may_have_guards = options_.guard_formulas && dialect_.separator != '\t';
    std::vector<std::string> names(start.lacks_first_name ? 1 : 0);
    for (const Field& field : start.record->fields) {
      const bool has_guard = may_have_guards && field.raw.starts_with('\'') && looks_like_formula(field.raw);
      names.push_back(field.text().substr(has_guard ? 1 : 0));
    }
    return names;
  }

  void check_headless(const RecordSample& sample, const TableStart& start) const {
    const Record& first = *start.record;
    if (!separator_ && could_be_decimal_commas(sample, first)) {
      context_.refuse(first.text.data(),
                      "'{}' is two fields, or a number with a decimal comma; "
                      "say which with TextOptions::separator = ',' or TextOptions::decimal = ','",
                      first.text);
    }
    const bool has_text_column = std::ranges::count(start.holds_values, false) != 0;
    if (has_text_column || !sample.is_first(first) || counts_the_columns(first, sample.width)) {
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

#include "datafs/io/text/table_start.hpp"

#include <algorithm>

#include "datafs/io/text/blocks.hpp"
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/titles.hpp"
#include "datafs/io/text/units.hpp"

namespace datafs::detail {
namespace {

// A title, or a label and its value, which a spreadsheet pads to the table's width.
constexpr std::size_t most_fields_of_a_title = 2;
// In one column any prose fits, so more lines of it are a preamble, and not a name followed by text.
constexpr std::ptrdiff_t most_lines_from_lone_name_to_row = 2;

// Going by the last two thirds of the records, where there are no titles.
std::vector<bool> fields_holding_values(const RecordSample& sample) {
  std::vector<bool> holds_values(sample.width);
  for (std::size_t i = 0; i < sample.width; ++i) {
    std::size_t values = 0;
    std::size_t others = 0;
    for (const Record& record : std::span(sample.records).subspan(sample.records.size() / 3)) {
      if (!sample.fits(record) || is_missing_among_numbers(record.fields[i].raw)) continue;
      ++(is_word(record.fields[i]) ? others : values);
    }
    holds_values[i] = values > 0 && 2 * values >= others;
  }
  return holds_values;
}

// With `0` for each run of digits.
std::string pattern_of(const TextField& field) {
  std::string pattern;
  for (const char c : field.raw) {
    const bool is_digit = c >= '0' && c <= '9';
    if (!is_digit || !pattern.ends_with('0')) pattern += is_digit ? '0' : c;
  }
  return pattern;
}

bool is_year(const TextField& field) {
  constexpr std::int64_t earliest = 1700, latest = 2200;
  const PlainNumber number = parse_plain_number(field.raw);
  return number.kind == PlainNumber::Kind::integer && number.integer >= earliest && number.integer <= latest;
}

class HeaderSearch {
 public:
  HeaderSearch(const RecordSample& sample, const std::vector<bool>& holds_values, const TextOptions& options)
      : sample_(sample),
        holds_values_(holds_values),
        options_(options),
        all_text_(std::ranges::count(holds_values, true) == 0) {
    for (const Record& record : sample.records) {
      if (!sample.fits(record)) continue;
      const bool is_settled = could_be_header(record) ? weigh_as_header(record) : weigh_as_row(record);
      if (is_settled) break;
    }
  }

  /// Titles may be padded to the table's width, so this is the fullest record above the first row.
  const Record* header = nullptr;
  const Record* first_row = nullptr;
  bool is_in_doubt = false;

 private:
  bool is_sparse(const Record& record) const {
    return record.used() <= (options_.ragged ? 1 : most_fields_of_a_title) && record.used() < sample_.width;
  }

  // A quoted number is a name if the rows' numbers have no quotes, unless its own are there for a decimal comma.
  bool is_quoted_unlike_rows(const TextField& field, std::size_t position) const {
    const Record& last = sample_.records.back();
    if (!field.quoted || field.raw.find(',') != std::string_view::npos) return false;
    return sample_.fits(last) && !last.fields[position].quoted;
  }

  bool has_name_above_values(const Record& record) const {
    for (std::size_t i = 0; i < sample_.width; ++i) {
      const TextField& field = record.fields[i];
      if (holds_values_[i] && (is_word(field) || is_quoted_unlike_rows(field, i))) return true;
    }
    return false;
  }

  // `,0,1,2`
  bool is_pandas_numbering(const Record& record) const {
    if (sample_.width < 2 || !record.fields[0].blank() || !holds_values_[0]) return false;
    for (std::size_t i = 1; i < sample_.width; ++i) {
      if (record.fields[i].raw != std::to_string(i - 1)) return false;
    }
    return true;
  }

  // `country,2019,2020`, above numbers that are mostly no years.
  bool names_years(const Record& record) const {
    const auto first = std::ranges::find_if_not(record.fields, is_word);
    const std::span<const TextField> years(first, std::find_if_not(first, record.fields.end(), is_year));
    const auto skipped = static_cast<std::size_t>(first - record.fields.begin());
    if (skipped == 0 || years.size() < 2 || skipped + years.size() != record.used()) return false;
    if (std::ranges::adjacent_find(years, std::ranges::greater_equal(), &TextField::raw) != years.end()) return false;
    std::ptrdiff_t balance = 0;
    for (const Record& below : std::span(&record + 1, &sample_.records.back() + 1)) {
      for (std::size_t i = 0; sample_.fits(below) && i < years.size(); ++i)
        balance += is_year(below.fields[skipped + i]) ? -2 : 1;
    }
    return balance > 0;
  }

  // Among text, a row shows by a date, a time or a number that is written as the one below it is.
  bool is_like_the_next(const Record& record) const {
    if (&record == &sample_.records.back() || !sample_.fits(*(&record + 1))) return false;
    bool is_alike = false;
    for (std::size_t i = 0; i < sample_.width; ++i) {
      const TextField& field = record.fields[i];
      const std::string pattern = pattern_of(field);
      const std::string below = pattern_of((&record + 1)->fields[i]);
      if (below.starts_with('0') && pattern.find('0') == std::string::npos && is_word(field)) return false;
      if (!field.quoted && (pattern.starts_with('0') || count_words(field.raw).numbers != 0))
        is_alike = is_alike || pattern == below;
    }
    return is_alike;
  }

  bool could_be_header(const Record& record) const {
    if (all_text_) return options_.header == true || !is_like_the_next(record);
    const bool could_be_title = header == nullptr && is_sparse(record) && !has_value(record);
    return could_be_title || has_name_above_values(record) || is_pandas_numbering(record) ||
           ((header == nullptr || is_sparse(*header)) && names_years(record));
  }

  // Lines such as `Points,3` may be as wide as the table.
  bool ends_the_settings(const Record& record) const {
    if (first_row != nullptr || record.filled() < header->filled() || has_value(record)) return false;
    const auto is_setting = [](const Record& line) {
      return line.used() == most_fields_of_a_title && (is_value(line.fields[1]) || line.fields[0].raw.ends_with(':'));
    };
    return std::any_of(header, &record, is_setting) && !is_setting(record) && units_in(texts_of(record)).empty();
  }

  UpperLine weigh_header_against(const Record& record) const {
    if (record.filled() > header->filled() || ends_the_settings(record)) return UpperLine::title;
    if (first_row != nullptr || record.filled() < sample_.width || all_text_) return UpperLine::header;
    return weigh_upper_line(sample_, holds_values_, *header, record);
  }

  // These two return whether no later record can change the answer.
  bool weigh_as_header(const Record& record) {
    const UpperLine upper = header != nullptr ? weigh_header_against(record) : UpperLine::title;
    if (upper == UpperLine::title) {
      header = &record;
      first_row = nullptr;
    }
    is_in_doubt = upper == UpperLine::in_doubt || (is_in_doubt && upper == UpperLine::header);
    return all_text_ && (record.used() > 1 || sample_.width == 1);
  }

  bool weigh_as_row(const Record& record) {
    if (first_row == nullptr) first_row = &record;
    return !is_sparse(record) || (header != nullptr && header->used() > most_fields_of_a_title);
  }

  const RecordSample& sample_;
  const std::vector<bool>& holds_values_;
  const TextOptions& options_;
  bool all_text_;
};

// Null if there is none, or the options say so.
const Record* chosen_header(const HeaderSearch& search, const RecordSample& sample, const TextOptions& options) {
  if (options.header == false) return nullptr;
  if (options.header == true) return search.header;
  if (search.header != nullptr && search.first_row != nullptr &&
      is_title_above_names(sample, *search.header, *search.first_row))
    return nullptr;
  if (sample.width > 1 || search.header == nullptr || search.first_row == nullptr) return search.header;
  return search.first_row - search.header > most_lines_from_lone_name_to_row ? nullptr : search.header;
}

const Record& first_row_without_header(const HeaderSearch& search, const RecordSample& sample,
                                       const TextOptions& options) {
  if (options.header != false && search.first_row != nullptr) return *search.first_row;
  return sample.first_fitting() != nullptr ? *sample.first_fitting() : sample.records.front();
}

}  // namespace

TableStart find_table_start(const RecordSample& sample, const TextOptions& options) {
  TableStart start{.holds_values = fields_holding_values(sample)};
  const HeaderSearch search(sample, start.holds_values, options);
  if (const Record* header = chosen_header(search, sample, options)) {
    start.record = header;
    start.is_header = true;
    start.is_in_doubt = search.is_in_doubt;
  } else if (const Record& row = first_row_without_header(search, sample, options);
             options.header != false && sample.follows_r_header(row)) {
    start.record = &row - 1;
    start.is_header = start.lacks_first_name = true;
  } else {
    start.record = &row;
  }
  return start;
}

}  // namespace datafs::detail

#include "datafs/io/text/table_start.hpp"

#include <algorithm>

#include "datafs/io/text/cells.hpp"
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
      ++(is_value(record.fields[i]) || as_quantity(record.fields[i].raw) ? values : others);
    }
    holds_values[i] = values > 0 && 2 * values >= others;
  }
  return holds_values;
}

class HeaderSearch {
 public:
  HeaderSearch(const RecordSample& sample, const std::vector<bool>& holds_values)
      : sample_(sample), holds_values_(holds_values), all_text_(std::ranges::count(holds_values, true) == 0) {
    for (const Record& record : sample.records) {
      if (!sample.fits(record)) continue;
      const bool is_settled = could_be_header(record) ? weigh_as_header(record) : weigh_as_row(record);
      if (is_settled) break;
    }
  }

  /// Titles may be padded to the table's width, so this is the fullest record above the first row.
  const Record* header = nullptr;
  const Record* first_row = nullptr;

 private:
  bool is_sparse(const Record& record) const {
    return record.used() <= most_fields_of_a_title && record.used() < sample_.width;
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
      const bool is_text = !is_value(field) && !is_missing_among_numbers(field.raw) && !as_quantity(field.raw);
      if (holds_values_[i] && (is_text || is_quoted_unlike_rows(field, i))) return true;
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

  bool could_be_header(const Record& record) const {
    const bool could_be_title = header == nullptr && is_sparse(record) && !has_value(record);
    return all_text_ || could_be_title || has_name_above_values(record) || is_pandas_numbering(record);
  }

  // These two return whether no later record can change the answer.
  bool weigh_as_header(const Record& record) {
    if (header == nullptr || record.filled() > header->filled()) {
      header = &record;
      first_row = nullptr;
    }
    return all_text_ && (record.used() > 1 || sample_.width == 1);
  }

  bool weigh_as_row(const Record& record) {
    if (first_row == nullptr) first_row = &record;
    return !is_sparse(record) || (header != nullptr && header->used() > most_fields_of_a_title);
  }

  const RecordSample& sample_;
  const std::vector<bool>& holds_values_;
  bool all_text_;
};

// Null if there is none, or the options say so.
const Record* chosen_header(const HeaderSearch& search, const RecordSample& sample, const TextOptions& options) {
  if (options.header == false) return nullptr;
  if (options.header == true) return search.header;
  if (sample.width > 1 || search.header == nullptr || search.first_row == nullptr) return search.header;
  return search.first_row - search.header > most_lines_from_lone_name_to_row ? nullptr : search.header;
}

const Record& first_row_without_header(const HeaderSearch& search, const RecordSample& sample,
                                       const TextOptions& options) {
  if (options.header != false && search.first_row != nullptr) return *search.first_row;
  return sample.first_fitting() != nullptr ? *sample.first_fitting() : sample.records.front();
}

// Whether a record above the start may be a row or a header of another width, which it would be wrong to skip.
bool could_belong_to_table(const Record& record, const TableStart& start, const RecordSample& sample) {
  if (std::ranges::all_of(record.fields, [](const TextField& field) { return field.raw.empty() || is_value(field); }))
    return true;
  if (start.is_header || sample.width == 1 || sample.separator == ' ') return false;
  const bool could_be_header = &record + 1 == start.record && record.used() > 1;
  return could_be_header || has_value(record);
}

void check_titles(const TableStart& start, const RecordSample& sample, const TextContext& context) {
  for (const Record& record : std::span(sample.records.data(), start.record)) {
    // Among text, nothing tells a title with a separator in it from a header or a row.
    if (std::ranges::count(start.holds_values, true) == 0 && sample.separator != ' ' && record.used() > 1) {
      context.refuse(start.record->text.data(),
                     "it has {} fields, but line {} has {}; quote a field that holds the separator, or let "
                     "TextOptions::ragged make room for it",
                     start.record->fields.size(), line_number(context.text, record.text.data()), record.fields.size());
    }
    if (!could_belong_to_table(record, start, sample)) continue;
    const std::size_t line = line_number(context.text, start.record->text.data());
    context.refuse(record.text.data(),
                   "it has {0} fields, but line {1} has {2}, so this is not one table; "
                   "TextOptions::skip = {3} leaves out the lines above that, and TextOptions::ragged allows short rows",
                   record.fields.size(), line, start.record->fields.size(), line - 1);
  }
}

}  // namespace

TableStart find_table_start(const RecordSample& sample, const TextContext& context) {
  const TextOptions& options = context.options();
  TableStart start{.holds_values = fields_holding_values(sample)};
  const HeaderSearch search(sample, start.holds_values);
  if (const Record* header = chosen_header(search, sample, options)) {
    start.record = header;
    start.is_header = true;
  } else if (const Record& row = first_row_without_header(search, sample, options);
             options.header != false && sample.follows_r_header(row)) {
    start.record = &row - 1;
    start.is_header = start.lacks_first_name = true;
  } else {
    start.record = &row;
  }
  check_titles(start, sample, context);
  return start;
}

}  // namespace datafs::detail

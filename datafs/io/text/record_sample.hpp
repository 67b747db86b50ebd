// The first records of a text, and which separator divides them best.
#pragma once

#include <optional>

#include "datafs/io/text.hpp"
#include "datafs/io/text/records.hpp"

namespace datafs::detail {

/// Whether a field is a number or a truth value, and so hardly a name.
bool is_value(const TextField& field);
bool has_value(const Record& record);
/// Whether it is no value, with or without a unit, and is not missing.
bool is_word(const TextField& field);
/// Those that are neither comments nor blank.
std::vector<Record> uncommented_records(std::string_view text, char separator);
/// The position of a date that has a time as the next field.
std::optional<std::size_t> date_field_of(const Record& row);

/// The first records as one separator divides them, without comments and blank lines.
struct RecordSample {
  RecordSample(std::string_view text, char separator);

  /// Whether a record has the table's width, but for empty fields at its end.
  bool fits(const Record& record) const { return record.fields.size() >= width && record.used() <= width; }
  std::size_t count_fitting() const;
  /// Null if none fits.
  const Record* first_fitting() const;
  bool is_first(const Record& record) const { return &record == records.data(); }
  /// Whether the record above `row` is a header as R writes it, without a field for the row names.
  bool follows_r_header(const Record& row) const;

  char separator;
  std::vector<Record> records;
  std::size_t width = 0;
  /// As in `Heading`.
  Record layout;
};

/// By the separator that makes the best table of `text`; `'\n'` if it is one column.
RecordSample sample_by_best_separator(std::string_view text, const TextOptions& options);

}  // namespace datafs::detail

// The fields of one position, row after row, becoming an array.
#pragma once

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/heading.hpp"

namespace datafs::detail {

/// Parses plain numbers as they come: int64 until one is not. The quick way, which most columns take.
class NumberColumn {
 public:
  explicit NumberColumn(std::size_t likely_rows = 0) : likely_rows_(likely_rows) {}

  /// False if the field is neither a plain number nor missing, or if the column's integers would not stay exact.
  bool add(std::string_view text);
  bool add(const PlainNumber& number) {
    if (!any_ || !values_.has_room()) return add_other(number);
    const DType dtype = values_.dtype();
    if (number.kind == PlainNumber::Kind::real && dtype == DType::float64 && !is_nan(number.real)) {
      values_.put(number.real);
    } else if (number.kind == PlainNumber::Kind::integer && dtype == DType::int64) {
      values_.put(number.integer);
    } else {
      return add_other(number);
    }
    return true;
  }

  /// A `failed_number`, where `add` takes NaN for a gap. False as for `add`.
  bool add_failed();

  /// The parts in turn, as one array. Nothing if their integers would not stay exact.
  static std::optional<Array> join(std::span<NumberColumn* const> parts);
  /// Its numbers, which it then holds no more.
  Array take();

 private:
  bool add_other(const PlainNumber& number);
  void add_written_nan();
  bool widen(DType dtype);

  Builder values_{DType::int64};
  std::size_t likely_rows_;
  bool any_ = false;
  /// While the numbers are integers, which have only one kind of gap.
  std::vector<std::size_t> rows_of_written_nans_;
};

/// What the whole file says about its numbers, and what follows for each column that is not plain numbers.
class FieldReader {
 public:
  FieldReader(const TextContext& context, const Heading& heading);

  /// Takes note of numbers that can be read with only one decimal mark.
  void survey(std::span<const TextField> fields);
  /// Whether numbers such as `1.234` may not be what they seem.
  bool points_in_doubt() const {
    return context_.options().decimal ? context_.options().decimal == ',' : comma_ && heading_.separator != ',';
  }
  /// Whether a field is text by its quotes alone: it has no need of them, and the header has none.
  bool quoted_as_text(const TextField& field) const;
  /// A value without a name. If its cells have a unit, that is in its metadata.
  Pinned read(std::span<const TextField> fields, const TextColumn& column) const;
  /// Some fields of a column, if they are mostly words, or bools, or missing. Parts that agree in that make the column.
  std::optional<Array> read_part(std::span<const TextField> fields) const;

 private:
  Array typed(std::span<const TextField> fields, const TextColumn& column) const;
  std::optional<Array> numbers(std::span<const TextField> fields, const std::string& name) const;
  std::optional<Array> values(std::span<const TextField> fields, const std::string& name) const;
  std::optional<Pinned> dressed_values(std::span<const TextField> fields, const std::string& name) const;
  Array text(std::span<const TextField> fields) const;
  void warn_of_lost_numbers(std::span<const TextField> fields, const std::string& name) const;
  void warn_if_mostly_numbers(std::span<const TextField> fields, const std::string& name) const;

  const TextContext& context_;
  const Heading& heading_;
  bool header_has_bare_names_;
  bool comma_ = false;
  bool point_ = false;
};

}  // namespace datafs::detail

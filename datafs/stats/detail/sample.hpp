#pragma once

#include <optional>

#include "datafs/stats/detail/moments.hpp"
#include "datafs/stats/reducer.hpp"

namespace datafs::detail {

/// What a reducer sees: one element for each row. It keeps what several reducers share.
class Sample {
 public:
  explicit Sample(Array column) : all_(std::move(column)) {}
  /// Of floats, for the reducers that need nothing else.
  explicit Sample(const Moments& moments) : moments_(moments) {}

  DType dtype() const { return all_.dtype(); }
  /// Missing rows included.
  const Array& all() const { return all_; }
  const Array& present();
  std::size_t count();
  /// For complex numbers, `squares` is the sum over both parts.
  const Moments& moments();
  /// What is present, as doubles; of complex numbers, the magnitudes.
  std::span<const double> values();
  /// As numpy's default.
  double quantile(double fraction);

 private:
  Array all_;
  std::optional<Array> present_;
  std::optional<Array> values_;
  std::optional<Moments> moments_;
  std::vector<double> scratch_;
};

/// One element of each cell, as a column of its own.
Array column_of(const Array& array, std::size_t element);
/// `reducer.result_type`, or else `Errc::wrong_type`.
DType checked_result_type(const Reducer& reducer, DType input);
/// For each reducer, one row for each range of rows.
std::vector<Array> reduce_ranges(const Array& array, std::span<const RowRange> ranges,
                                 std::span<const Reducer> reducers);
/// For each reducer, one row for each group, if that can be done without putting the rows in order.
std::optional<std::vector<Array>> reduce_scattered(const Array& array, const GroupOfRows& group_of, std::size_t groups,
                                                   std::span<const Reducer> reducers);

inline Reducer define_reducer(std::string name, ReducerDefinition definition) {
  return {std::move(definition), std::move(name)};
}

/// The real or the imaginary parts of a complex array, as float64.
Array complex_part(const Array& array, bool imaginary);

}  // namespace datafs::detail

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

/// For each reducer, one row for each group, if that can be done without putting the rows in order.
std::optional<std::vector<Array>> reduce_scattered(const Array& array, const GroupOfRows& group_of, std::size_t groups,
                                                   std::span<const Reducer> reducers);

/// The real or the imaginary parts of a complex array, as float64.
Array complex_part(const Array& array, bool imaginary);

}  // namespace datafs::detail

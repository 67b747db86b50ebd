#pragma once

#include <optional>

#include "datafs/stats/detail/moments.hpp"

namespace datafs::detail {

/// What a reducer sees: one element for each row. It keeps what several reducers share.
class Sample {
 public:
  explicit Sample(Array column) : all_(std::move(column)) {}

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

/// The real or the imaginary parts of a complex array, as float64.
Array complex_part(const Array& array, bool imaginary);

}  // namespace datafs::detail

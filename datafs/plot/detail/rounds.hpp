#pragma once

#include <map>

#include "datafs/plot/detail/roles.hpp"
#include "datafs/plot/detail/rows.hpp"

namespace datafs::detail {

/// Places along an x that starts again for each value of the outer counters. Each such round is as long as it is in
/// the series that gets furthest in it, so that equal counters have one place in all series.
class Rounds {
 public:
  /// Nothing if there are too many.
  static std::optional<Rounds> of(const PlotRows& rows, const Roles& roles);
  /// NaN if a counter is missing.
  double place(std::span<const View<double>> outer, const View<double>& x, std::size_t row);

 private:
  // What is added to x in each round.
  std::map<std::vector<double>, double> offsets_;
  std::vector<double> latest_;
  double latest_offset_ = NAN;
};

}  // namespace datafs::detail

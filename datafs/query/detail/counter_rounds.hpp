// Grouping by a counter that starts again, as `trial` does in each `epoch`, would mix the rounds.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// What some rows of a path show of that.
class CounterRounds {
 public:
  CounterRounds() = default;
  /// The last of `counters` is a key, and the others lie outside it but are none. Throws if it starts again.
  CounterRounds(const Table& rows, Names counters);
  /// The same where the next rows of the path meet these.
  void go_on(const CounterRounds& next);

 private:
  void check(std::span<const double> before, std::span<const double> after) const;

  Names counters_;
  std::vector<double> first_, last_;
};

}  // namespace datafs::detail

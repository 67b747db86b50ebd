// Linear interpolation of a table's runs along one column. docs/papers.md has the rules.
#pragma once

#include <map>

#include "datafs/model/detail/names.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

struct Interpolation {
  /// The column that it goes along, and those that tell one series from another.
  std::string x;
  Names keys;
  /// Counters that tell series apart too, if x starts again in them.
  Names outer;
  /// Columns that keep the value of the row before. So do keys, text, truth values, parameters and counters.
  Names held;
  /// Whether rows are put in order of x, and those that share one averaged. Otherwise both are refused.
  bool averages = false;
  /// What a refusal tells the user to do.
  std::string advice;
};

/// The rising values for the series that has this row.
using GridOfSeries = std::function<std::span<const double>(std::size_t row)>;
/// Each series in turn, at those values of its grid that lie within its own ends.
Table onto_grid(const Table& table, const Interpolation& how, const GridOfSeries& grid);

struct InterpolatedRows {
  Table table;
  /// For each place, its row there, or `Array::no_row` if it lies within no series.
  std::vector<std::size_t> rows;
};
/// At the keys and the x of each row of `places`.
InterpolatedRows at_places(const Table& table, const Interpolation& how, const Table& places);

/// Finds whether the runs of a group have their steps in common. They may well stop early, or skip some.
class Alignment {
 public:
  /// So many first steps of a run are enough.
  static constexpr std::size_t most_steps = 1024;

  void add_run(const Names& group, std::vector<double> steps);
  bool steps_differ() const { return steps_differ_; }

 private:
  /// The runs that a new one is compared with.
  struct Earlier {
    std::vector<double> longest, latest;
  };

  std::map<Names, Earlier> earlier_;  // of each group
  bool steps_differ_ = false;
};

}  // namespace datafs::detail

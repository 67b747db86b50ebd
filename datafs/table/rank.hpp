// Choosing among the rows of a sweep.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs {

struct Objective {
  /// `hinted` takes it from the column's metadata `better`, which is "max" or "min".
  enum class Goal { hinted, max, min };

  std::string column;
  Goal goal = Goal::hinted;
  double weight = 1;
};

struct RankOptions {
  /// By default, every column that has the metadata `better`.
  std::vector<Objective> objectives;
  /// Conditions, as for `where`. A row for which one is false or missing fails.
  std::vector<std::string> require;
  /// Ranks each group on its own, and keeps only its best row unless `top` or `pareto` is set.
  std::vector<std::string> by;
  /// Keeps so many rows, of each group; 0 for all.
  std::size_t top = 0;
  /// Keeps only the passing rows that no other matches in every objective and beats in one.
  bool pareto = false;
  /// Is told the rows in which an objective has failed. By default that goes to stderr.
  std::function<void(const std::string&)> warn;
};

/// The rows, best first and passing before failing, with the columns `score` and `passes` added. The score is the
/// weighted geometric mean of a row's ratios to the best row. A row in which an objective is a failed number comes
/// last, with its group.
///
/// Rows are ordered by Σ ±weight × log(value). Model Analyzer compares pairs by Σ weight × (a − b) ÷ their mean, which
/// is not transitive; log(a ÷ b) is that to second order. In a column that has 0 or less, value ÷ the column's mean
/// magnitude stands in for the logarithm. A row with a missing objective comes after the others.
Table rank(const Table& table, const RankOptions& options = {});

}  // namespace datafs

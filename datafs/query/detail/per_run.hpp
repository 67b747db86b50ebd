// `Query::per_run`: from the rows of a path to one row for each of its runs.
#pragma once

#include "datafs/query/detail/plan.hpp"
#include "datafs/table/detail/scope.hpp"

namespace datafs::detail {

class PerRun {
 public:
  PerRun(const std::vector<Query::Calculation>& asked, const std::function<bool(const std::string&)>& is_column);

  /// Those of its results, and of the columns that they are made of.
  const Names& names() const { return names_; }
  const Names& inputs() const { return inputs_; }
  const std::vector<Formula>& formulas() const { return formulas_; }

  /// A run that is not taken has no values.
  enum class Standing { taken, unfinished, changed };

  struct Path {
    /// All the rows, with the column `run_number`, and those of them that the filters leave.
    Table all, left;
    /// For each row, or for all: false if the filter is so whatever the run measures. Such runs are not shown.
    Array may_match = true;
    /// The columns that stay. Each must be the same throughout a run.
    Names kept;
    std::string weight;
    /// Those within a run.
    RunKeys parts;
    /// Of the run that begins at a row.
    std::function<Standing(std::size_t)> standing;
  };
  struct Runs {
    Table rows;
    std::vector<Standing> standings;
  };
  static inline const std::string run_number = "(run number)";
  /// As a row of an outer level does, within which a parameter has changed.
  static bool lacks_a_setting(const Table& row);
  static Table with_run_numbers(const Table& rows, const Names& keys);

  Runs rows(const Path& path, Warnings& warnings) const;
  /// Those of its `rows` that lack a value: their `keys`, and ones under `unfinished`, `changed` or `NAME/never`.
  Table left_out(const Runs& runs, const Names& keys) const;

 private:
  Array value_of(std::size_t formula, const Table& run, const Table& first_row, const Path& path,
                 Warnings& warnings) const;

  Names names_, inputs_;
  std::vector<Formula> formulas_;
};

/// As `PerRun::left_out`, of a run that has its one row already.
Table mark_of_unfinished(const Table& row, const Names& keys);
/// Adds to a table of statistics how many runs each group has left out, if any has. `left_out` are from `PerRun`.
Table with_runs_left_out(Table statistics, const std::vector<Table>& left_out, const Names& keys);

}  // namespace datafs::detail

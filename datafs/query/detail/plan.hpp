#pragma once

#include "datafs/query/detail/burn_in.hpp"
#include "datafs/query/detail/counter_rounds.hpp"

namespace datafs::detail {

/// By their positions, the paths whose runs have not finished although they record no state, each with any reason.
using IncompletePaths = std::map<std::size_t, std::string>;

/// What a scan's rows are for.
struct ScanPlan {
  /// As `Query::columns`, in whose place it stands.
  Names columns;
  /// Whether it wants all the columns if it names none.
  bool takes_all = true;
  /// The exact names of other columns that are needed.
  Names keys;
  /// The keys of groups and of units. They are needed too, and may tell runs apart.
  Names by, over;
  /// Any other expressions that will ask for columns.
  Names expressions;
  /// Columns besides `columns` that have a say in an automatic burn-in.
  Names measured;
  /// Whether the groups will be by all the parameters, so that `Query::per_run` takes no run in which one has changed.
  bool is_by_parameters = false;
  /// `Query::per_run` leaves them out. Unless they are given, the scan reads all the paths, and then sets them.
  std::optional<IncompletePaths> incomplete;
  /// Whether batches need `Batch::runs`.
  bool needs_runs = false;
  /// Whether they need `Batch::state`.
  bool needs_state = false;
  /// Whether the rows of each run will be taken for one series, in their order.
  bool follows_rows = false;
  /// Whether to warn of a column that has the name of a run, but may be none.
  bool doubts_runs = false;
  /// Whether to warn of runs that have few groups in common, since their steps differ.
  bool doubts_steps = false;
  /// Whether to say so if the runs of a group differ in a parameter that the query does not name.
  bool doubts_settings = false;
  /// Whether the columns will be compared row by row.
  bool aligned = false;
  /// Whether the rows will be reduced, and whether those of different paths will be taken together.
  bool reduces = false;
  bool pools = true;
  /// Whether they will be drawn.
  bool is_drawn = false;
  /// Whether the plot shows means over runs.
  bool draws_means = false;
  /// Whether batches need the marks of steps even if it does not reduce.
  bool marks_steps = false;
  /// The rows of each path that are wanted. Expressions still see the others.
  RowRange rows{0, Array::no_row};
  /// Whether each path is one batch.
  bool whole_paths = false;
  /// Whether the batches come last to first.
  bool backward = false;
  /// Whether to give no warnings, because another scan of the same rows does.
  bool is_quiet = false;
};

/// The first steps of some runs, each after the text of its other keys.
struct RunSteps {
  std::string column;
  std::vector<std::pair<std::string, std::vector<double>>> runs;
};

/// Some rows of one path, after `with`, `join`, `calc`, `burn_in`, `where`, `grid` and `per_run`. Parameters and the
/// label are constants. Columns that no expression has used are read each time that they are asked for. Rows
/// that will be reduced have the marks of steps.hpp, if their run has parts, and no step goes on into the next batch.
struct Batch {
  Table table;
  /// Its position among the query's.
  std::size_t path = 0;
  bool is_first = true;
  bool is_last = true;
  /// If the path has several batches: its rows before this one and in all, before any is dropped.
  std::size_t rows_before = 0, rows_of_path = 0;
  /// The columns whose role tells runs apart within the path.
  std::vector<std::string> runs;
  /// Whether the keys of groups include the whole index, so that a run has one row in each group.
  bool has_whole_index = false;
  /// The name of the state of the path's run, if that is known.
  std::string state;
  CounterRounds rounds;
  /// As `PerRun::left_out`, if the rows will be reduced or drawn.
  Table left_out;
  /// The scan reports them.
  Warnings warnings;
  BurnIn burn_in;
};

}  // namespace datafs::detail

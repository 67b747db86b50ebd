// From many paths to one table, its statistics or its plot: what `datafs cat`, `stats` and `plot` show.
#pragma once

#include "datafs/io/files.hpp"
#include "datafs/plot/plot.hpp"
#include "datafs/table/group.hpp"

namespace datafs {

/// Each path's table gets `with`, `from_path`, `join`, `total`, `calc`, `where`, `grid` and then `per_run`. They are
/// stacked, and that gets `sort` and `columns`. A column that only some paths have is missing in the others, with a
/// warning.
struct Query {
  struct Calculation {
    std::string name;
    std::string expression;
  };

  struct Join {
    /// It may be a glob. Each path then takes the rows from its own run, if the glob finds any there.
    std::string path;
    /// By default, all the names in common.
    std::vector<std::string> on;
    /// If given, its rows are first grouped by the keys.
    std::vector<Reducer> reducers;
    /// Whether it is interpolated along the last of `on`, among its rows that are equal in the others.
    bool interpolates = false;
  };

  /// The values `from`, `from + step` and so on up to `to`, of a column such as the step.
  struct Grid {
    std::string column;
    double from = 0, to = 0, step = 1;
  };

  /// Drops the first rows of each run.
  struct BurnIn {
    /// So many, before `where`.
    std::size_t rows = 0;
    /// As many as the reducer `burn_in` asks for in any of the columns, after `where`.
    bool automatic = false;
  };

  /// Only the first or the last rows of the result. It reads no further than they need.
  struct Limit {
    std::size_t rows = Array::no_row;
    bool from_end = false;
  };

  /// What becomes of the steps that a restart has repeated.
  enum class Restarts {
    refuse,  ///< They are shown, but not reduced.
    later,   ///< The later rows count.
    keep,    ///< All the rows count.
  };

  /// As `Files::glob` gives them.
  std::vector<std::string> paths;
  /// Whether a column `source` says which path each row is from. With several paths it always does.
  bool with_source = false;
  Join join;
  std::vector<Calculation> calc;
  std::string where;
  std::vector<SortKey> sort;
  std::vector<std::string> columns;
  ShortColumns short_columns = ShortColumns::pad;
  /// Makes each tensor one long column.
  bool flatten = false;
  /// Gives each column the plot hints of the directories above it, as `plot` of a directory does.
  bool plot_hints = false;
  Progress progress;
  /// Directories, one-row tables or JSON files whose scalars become columns. Each is looked for in the path, and then
  /// in each directory above it.
  std::vector<std::string> with;
  /// Patterns such as `T{T}_s{seed}`, whose fields become columns.
  std::vector<std::string> from_path;
  BurnIn burn_in;
  /// Refuses columns of different `Log` levels, for a caller that goes on to compare them row by row.
  bool aligned = false;
  /// Told what is no fault, such as how many rows `burn_in` dropped. By default that goes to `Files::warn`.
  std::function<void(const std::string&)> remark;
  /// The columns that tell runs apart besides `source`, and those that count a run's rows; see `RoleOptions`.
  std::vector<std::string> runs, index;
  /// For `query_table`.
  Limit limit;
  /// Makes one row of each run, last of all: its parameters and keys, and these values, such as `max(acc)`.
  std::vector<Calculation> per_run;
  /// Whether `per_run` also takes the runs that have not finished.
  bool unfinished = false;
  /// An expression that weighs the rows in statistics. By default, the column whose role is `weight`.
  std::string weight;
  Restarts restarts = Restarts::refuse;
  /// Whether the paths that agree in the fields of `from_path` are the parts of one run, in which the later rows count.
  bool parts = false;
  /// Makes one row of each step of a run. These columns are summed over its parts, such as its ranks, and the others
  /// are averaged. If it names a calculation, that and those before it are made first.
  std::vector<std::string> total;
  /// If it names a column, each run is interpolated onto these values of it. docs/papers.md has the rules.
  Grid grid;
  /// For each path, the glob that found it. Where an option names the column `glob`, that has them, without the names
  /// with which they all begin and end.
  std::vector<std::string> globs;
  /// Globs. If there are any, `query_plot` draws only the paths that they match, in the colours and with the names that
  /// their series have among all the paths.
  std::vector<std::string> only;
};

inline constexpr const char* glob_column = "glob";

struct StatsQuery {
  /// The keys of the groups. Without any, the result has a row for each column.
  std::vector<std::string> by;
  /// By default `default_reducers()` for groups, and else `describe_reducers()`.
  std::vector<Reducer> reducers;
  /// As `carry_forward`, along the keys that are the index, or else the last one that has no role.
  bool carry = false;
  /// The keys of the independent units. Each column is averaged within each unit, and the reducers run across units.
  std::vector<std::string> over;
  /// One value for each group, `NAME`, with its jackknife error `NAME/err`. docs/errors.md has the rules.
  std::vector<Query::Calculation> derive;
};

/// Throws `std::errc::invalid_argument` without paths, and otherwise what reading them or an expression throws.
/// Beyond a memory budget its rows lie in a scratch file in `TMPDIR`, and are cheap to read in slices.
Table query_table(Files& files, const Query& query);
/// The columns of `query_table`, without rows. Apart from parameters and expressions, it reads no elements.
Table query_outline(Files& files, const Query& query);
/// The rows that one of the paths adds to `query_table`, with the columns and types of `outline`. So other threads or
/// machines can share the reading. Both throw `std::errc::invalid_argument` for a query with `sort`.
Table query_part(Files& files, const Query& query, std::size_t position, const Table& outline);
/// `Query::sort` applies to the result. docs/shell.md says what it holds in memory.
Table query_stats(Files& files, const Query& query, const StatsQuery& stats = {});
/// The plot of `query_table`, or with `over`, `derive` or `carry` that of `query_stats`. Of `stats` it uses those
/// three; the columns and the keys are those of `options`. `conditions` may give each path a name, and the paths of
/// one name are then averaged into a series.
Plot query_plot(Files& files, const Query& query, const PlotOptions& options = {}, const StatsQuery& stats = {},
                const std::vector<std::string>& conditions = {});
/// The first rows that `query_plot` reads, with the columns of all the paths. They are enough for `plottable_columns`.
Table query_plot_head(Files& files, const Query& query, const PlotOptions& options = {});
/// `fit` of `query_table`. `Query::sort` and `Query::columns` apply to the result.
Table query_fit(Files& files, const Query& query, const FitOptions& options);
/// What `datafs status` prints: a row for each path that is or goes inside a run's zip, and for each zip in a folder.
Table query_status(Files& files, const std::vector<std::string>& paths, const Progress& progress = {});

}  // namespace datafs

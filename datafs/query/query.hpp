// From many paths to one table, or to its statistics: what `datafs cat` and `datafs stats` print.
#pragma once

#include "datafs/io/files.hpp"
#include "datafs/table/group.hpp"

namespace datafs {

/// Each path's table gets `join`, `calc` and then `where`. The tables are stacked, and that gets `sort` and `columns`.
/// A column that only some paths have is missing in the others, with a warning.
struct Query {
  struct Calculation {
    std::string name;
    std::string expression;
  };

  struct Join {
    std::string path;
    /// By default, all the names in common.
    std::vector<std::string> on;
    /// If given, its rows are first grouped by the keys.
    std::vector<Reducer> reducers;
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
};

struct StatsQuery {
  /// The keys of the groups. Without any, the result has a row for each column.
  std::vector<std::string> by;
  /// By default `default_reducers()` for groups, and else `describe_reducers()`.
  std::vector<Reducer> reducers;
  /// As `carry_forward`, along the last key.
  bool carry = false;
  /// What tells runs apart besides `source` and the other keys; by default `run`, where there is one.
  std::vector<std::string> runs;
};

/// Throws `std::errc::invalid_argument` without paths, and otherwise what reading them or an expression throws.
Table query_table(Files& files, const Query& query);
/// `Query::sort` applies to the result. Grouped by `source`, it holds one path at a time; of one path without keys, one
/// value at a time.
Table query_stats(Files& files, const Query& query, const StatsQuery& stats = {});

}  // namespace datafs

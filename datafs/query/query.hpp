// From paths to one table, or to its statistics.
#pragma once

#include "datafs/io/archive/resolve.hpp"
#include "datafs/table/expression.hpp"
#include "datafs/table/group.hpp"

namespace datafs::detail {

struct Query {
  struct Calculation {
    std::string name;
    std::string expression;
  };

  struct Join {
    std::string path;
    std::vector<std::string> on;
    /// If given, its rows are first grouped by the keys.
    std::vector<Reducer> reducers;
  };

  /// Globs already expanded.
  std::vector<std::string> paths;
  /// Whether rows say which path they are from. Several paths always do.
  bool with_source = false;
  Join join;
  /// Each path's table gets `join`, `calc` and then `where`; the stacked table gets `sort` and `columns`.
  std::vector<Calculation> calc;
  std::string where;
  std::vector<SortKey> sort;
  std::vector<std::string> columns;
  ShortColumns short_columns = ShortColumns::pad;
  /// Makes each tensor one long column.
  bool flatten = false;
  /// If given, sees each node before it is made a table.
  std::function<void(Pinned&)> prepare;
  /// Called with how many are done, of how many (0 if unknown).
  std::function<void(std::size_t, std::size_t)> progress = [](std::size_t, std::size_t) {};
};

struct StatsQuery {
  std::vector<std::string> by;
  std::vector<Reducer> reducers;
  /// As `carry_forward`, along the last key.
  bool carry = false;
  /// What tells runs apart besides `source` and the other keys; by default `run`, where there is one.
  std::vector<std::string> runs;
};

Table query_table(Resolver& resolver, const Query& query);
/// `sort` applies to the result. Grouped by `source`, or of one path without keys, it reads one value at a time.
Table query_stats(Resolver& resolver, const Query& query, const StatsQuery& stats);

}  // namespace datafs::detail

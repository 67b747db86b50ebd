// Which setting is better: what `datafs compare` shows. docs/papers.md has the rules.
#pragma once

#include "datafs/query/query.hpp"

namespace datafs {

struct CompareQuery {
  /// `hinted` takes it from the value's metadata `better`, which `Query::per_run` gives to `max(acc)` and its kin.
  enum class Better { hinted, max, min };

  /// The keys of the groups. Each parameter in which the runs of a group would still differ is added to them.
  std::vector<std::string> by;
  /// Parameters that are not added. These may be globs.
  std::vector<std::string> pool;
  /// A condition that holds in one group. By default the baseline is the group with the best mean of the first value.
  std::string baseline;
  Better better = Better::hinted;
  /// Compares each run with the baseline's run of the same seed.
  bool paired = false;
  /// The same, with these columns in place of the seed.
  std::vector<std::string> pair_by;
  /// Compares no groups, and gives the shares as `Comparison::table` too.
  bool shares = false;
  /// Globs of the paths whose runs have not finished, though they record no state. `Query::per_run` leaves them out.
  /// By default they are judged by how far most runs have come.
  std::vector<std::string> incomplete;
};

struct Comparison {
  /// A row for each group, best first: the keys, and for each value `NAME/mean`, `err`, `count`, `diff`, `low`, `high`
  /// and `p`. The runs that are left out are counted as in `query_stats`.
  Table table;
  /// A row for each `parameter`, and for each value `NAME/share` of its variance and the `NAME/count` of runs.
  Table shares;
  /// The names of the keys and of the values.
  std::vector<std::string> keys, values;
  /// Its row in `table`.
  std::size_t baseline = 0;
  /// Of the first value. It stays `hinted` if there is a baseline and nothing says which way is better.
  CompareQuery::Better better = CompareQuery::Better::hinted;

  /// Sorts `table`, and keeps track of the baseline.
  void sort(const std::vector<SortKey>& order);
};

/// Compares the values of `Query::per_run`, or else the `Query::columns` of a table that has one row for each run.
/// Without `Query::with` and `Query::from_path`, it looks for parameters under their usual names. `Query::sort` applies
/// to the result. Throws `std::errc::invalid_argument` for a query that has no right answer.
Comparison query_compare(Files& files, const Query& query, const CompareQuery& compare = {});

}  // namespace datafs

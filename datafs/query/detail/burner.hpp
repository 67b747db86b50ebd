// `Query::burn_in`.
#pragma once

#include <set>

#include "datafs/query/query.hpp"
#include "datafs/stats/detail/warnings.hpp"

namespace datafs::detail {

inline bool drops_first_rows(const Query& query) { return query.burn_in.rows != 0 || query.burn_in.automatic; }

class Burner {
 public:
  using Names = std::vector<std::string>;

  explicit Burner(Query::BurnIn asked) : asked_(asked) {}

  /// Without the asked number of first rows of each run. Runs differ in the columns `runs`.
  Table drop_fixed(const Table& table, const Names& runs);
  /// Without those that any of the columns needs. A clock or a counter has no say, unless it is among the `named`.
  Table drop_unsettled(const Table& table, const Names& runs, const Names& columns, const Names& named,
                       Warnings& doubts);
  /// How many were dropped.
  std::string summary() const;

 private:
  Query::BurnIn asked_;
  struct Tally {
    void add(RowRange run, std::size_t drop);
    std::string text() const;

    std::size_t runs = 0, emptied = 0;
    std::size_t rows = 0, dropped = 0;
    std::size_t least = Array::no_row, most = 0;
  };
  Tally fixed_, found_;
  std::set<std::string> run_keys_;
};

/// Whether rows that differ in a stored key of the groups are different runs. A parameter has a few values with many
/// rows each, and a step has many values.
bool splits_runs(const Table& table, const std::string& key);

}  // namespace datafs::detail

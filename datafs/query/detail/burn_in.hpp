// `Query::burn_in`.
#pragma once

#include <set>

#include "datafs/query/query.hpp"
#include "datafs/stats/detail/warnings.hpp"
#include "datafs/table/detail/parts.hpp"

namespace datafs::detail {

inline bool drops_first_rows(const Query& query) { return query.burn_in.rows != 0 || query.burn_in.automatic; }

/// Drops the first rows of runs, and counts them. Of runs that have parts, it drops and counts whole steps.
class BurnIn {
 public:
  /// True for each row that has at least `rows` of its run before it.
  Array rows_after_fixed(const Table& table, const RunKeys& keys, std::size_t rows);
  /// Of one run.
  void count_fixed(std::size_t rows, std::size_t dropped) { fixed_.add({0, rows}, dropped); }
  /// As many as any of the columns needs. A run in which it is a clock or a counter needs none, unless it is `named`.
  Table drop_unsettled(const Table& table, const RunKeys& keys, const Names& columns, const Names& named,
                       Warnings& warnings);

  void merge(const BurnIn& other);
  /// How many were dropped.
  std::string summary() const;

 private:
  struct Tally {
    void add(RowRange run, std::size_t drop);
    void merge(const Tally& other);
    std::string text(std::string_view noun) const;

    std::size_t runs = 0, emptied = 0;
    std::size_t rows = 0, dropped = 0;
    std::size_t least = Array::no_row, most = 0;
  };
  Tally fixed_, found_;
  bool counts_steps_ = false;
  std::set<std::string> run_keys_;
};

}  // namespace datafs::detail

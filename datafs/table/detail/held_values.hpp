// A column's values, for the reducers that need them all.
#pragma once

#include "datafs/stats/detail/sample.hpp"
#include "datafs/table/detail/spool.hpp"

namespace datafs::detail {

/// Which series each row of a batch is in. A series is a group or, where runs matter, one run within a group.
struct HeldBatch {
  /// The series of each local group. Null if all the rows are in `only_series`.
  Piece series;
  /// The local group of each row. Null if each row is one.
  Piece local_groups;
  std::uint32_t only_series = 0;
  /// If runs have parts, the number of each row's step within its series.
  Piece steps;
};

class HeldValues {
 public:
  /// Either all have `weights`, or none.
  void add(Piece values, Piece weights, HeldBatch batch) {
    pieces_.push_back({std::move(values), std::move(weights), batch.steps, std::move(batch)});
  }
  /// For each reducer, a row for each group. `group_of_series` is empty if each series is a group.
  std::vector<Array> reduce(std::span<const Reducer> reducers, std::size_t groups,
                            std::span<const std::uint32_t> group_of_series, ReduceContext context) const;

 private:
  struct Held {
    Piece values, weights, steps;
    HeldBatch batch;
    /// Empty for a batch of one series.
    std::vector<std::uint32_t> series_of_rows() const;
  };

  bool suits_quantiles_of_pieces(std::span<const Reducer> reducers, std::size_t groups) const;
  std::vector<Array> quantiles_of_pieces(std::span<const Reducer> reducers, std::size_t groups) const;
  HeldValues with_steps_throughout() const;
  Array arranged(Piece Held::*part, std::vector<std::size_t> places, std::size_t rows) const;

  std::vector<Held> pieces_;
};

}  // namespace datafs::detail

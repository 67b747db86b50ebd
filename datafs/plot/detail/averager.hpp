// The means of a plot, by the code that `group` uses.
#pragma once

#include <deque>

#include "datafs/plot/detail/rows.hpp"
#include "datafs/table/detail/aggregator.hpp"
#include "datafs/table/detail/stacker.hpp"

namespace datafs::detail {

class Averager {
 public:
  struct Plan {
    Names keys;
    /// Each gets `mean`, `count` and the band, if there is one.
    Names values;
    std::string band;
    std::string weight;
    /// These get `min` and `max`.
    Names passed_on;
    /// Whether to sort the rows in a scratch file and group a part of them at a time, which needs little memory.
    bool sorts = false;
    bool has_parts = false;
  };

  explicit Averager(Plan plan);

  /// Whether it needs `PlotBatch::runs`.
  bool tells_runs_apart() const { return tells_runs_apart_; }
  void add(const PlotBatch& batch);
  /// Whether the groups have outgrown the memory that a plot may use.
  bool is_full() const;
  /// Gives `use` all the groups, in one table or, if it sorts, in several that are in order.
  void finish(const std::function<void(const Table&)>& use);
  /// Whether the band of one of the values is in doubt.
  bool has_warned(std::size_t value) const { return has_warned_[value]; }

 private:
  void start();
  void group(const Table& rows, const RunKeys& runs, bool starts_path);
  Table with_runs_numbered(const Table& rows, const PlotBatch& batch, const RunKeys& runs);
  Table take_groups();

  Plan plan_;
  bool tells_runs_apart_ = false;
  std::size_t most_groups_;
  /// Each has the same groups in the same order.
  std::deque<Aggregator> aggregators_;
  Stacker rows_;
  /// For the rows that are sorted: the runs of the latest path, and how many came before.
  Numbering runs_of_path_;
  StepCounter steps_of_path_;
  std::size_t runs_before_path_ = 0;
  std::vector<bool> has_warned_;
};

}  // namespace datafs::detail

// The series of one directory on all ranks, as one table.
#pragma once

#include <set>

#include "datafs/io/ranks/rank_steps.hpp"
#include "datafs/io/ranks/stacking.hpp"

namespace datafs::detail {

class RankTable {
 public:
  /// `levels` are the counters of a `Log`'s level, and empty for any other directory.
  RankTable(const SharedNode& dir, const std::vector<std::string>& levels, bool keeps_open_rows_only = false);

  bool has_columns() const { return !columns_.empty(); }
  /// Whether it is one of its columns, or a directory of those.
  bool includes(const SharedNode& node) const { return included_.contains(node.path.string()); }
  Pinned column(const SharedNode& node) const;
  /// Adds what the ranks do not have to the table's directory: `rank`, and the steps of any placed series.
  void complete(Pinned& dir) const;

  /// Where the step of this row of a rank begins in the joined table, or else where its stretch ends.
  std::size_t position_of(const Share& share, std::size_t row) const;
  /// How many rows a step has at that position.
  std::size_t rows_per_step(std::size_t position) const;

 private:
  /// One rank's rows in one stretch.
  struct Part {
    std::size_t stretch = 0, rank = 0;
    /// Those that count.
    RowRange rows;
    std::size_t rows_at_checkpoint = 0;
    bool has_columns = false;
  };
  struct JoinedStretch {
    /// In `parts_`.
    RowRange parts;
    /// The part that stands for all where there is one row to a step.
    std::size_t lowest = 0;
    /// Whether all ranks that have rows have the same steps.
    bool is_in_step = true;
    /// In `by_rank_` and in `by_step_`.
    std::size_t end_by_rank = 0, end_by_step = 0;
  };

  void find_columns(const SharedNode& dir, bool is_level);
  void add_column(const SharedNode& node);
  bool continues_rows(const SharedNode& node) const;
  void find_counters(const std::vector<std::string>& levels);
  void join_stretch(std::size_t number, RowOrder& by_rank, RowOrder& by_step);
  std::vector<RankSteps> steps_of(RowRange parts) const;
  bool ranks_agree_in(const SharedNode& column) const;
  bool waits_for_silent_ranks(RowRange parts) const;
  void cut_at_common_step(RowRange parts, std::span<const RankSteps> steps);
  void cut_unless_in_one_parent(RowRange parts, std::span<const RankSteps> steps);
  void merge_by_step(RowRange parts, std::span<const RankSteps> steps, RowOrder& order) const;

  std::size_t part_of(const Share& share) const { return stretches_[share.stretch].parts.begin + share.rank; }
  std::vector<RankValue> values_of(const SharedNode& node) const;
  std::shared_ptr<const Source> whole_series(const SharedNode& node) const;

  std::shared_ptr<const JobTrees> job_;
  Path path_;
  std::vector<SharedNode> columns_, counters_;
  std::set<std::string> included_;
  std::vector<Part> parts_;
  std::vector<JoinedStretch> stretches_;
  bool counts_steps_ = false;  // as a clock does not, which may differ among the ranks
  bool keeps_open_rows_only_;
  bool has_row_per_rank_ = true;
  std::shared_ptr<const RowOrder> by_rank_, by_step_;
};

}  // namespace datafs::detail

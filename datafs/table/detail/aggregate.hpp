// The reducers of one column, for each group: prepare a batch, merge it, and finish.
#pragma once

#include "datafs/table/detail/group_errors.hpp"
#include "datafs/table/detail/held_values.hpp"
#include "datafs/table/detail/key_index.hpp"
#include "datafs/table/detail/steps.hpp"

namespace datafs::detail {

/// The groups within one batch.
struct LocalGroups {
  std::size_t count = 0;
  /// It may be empty if there is one group, and is if each row is one.
  std::vector<std::uint32_t> of_row;
  bool is_each_row = false;
};

/// Where a batch's groups lie among all.
struct Placement {
  const LocalGroups& local;
  std::span<const Stretch> stretches;
  std::size_t groups = 0;
  /// Only if some values are held.
  HeldBatch held;
  /// The same as `stretches` of the series, which are the runs within groups, and how many its path has so far.
  std::span<const Stretch> series;
  std::size_t series_of_path = 0;
  /// From 1.
  std::uint32_t path = 0;
  /// If runs have parts, the number of each row's step within its series.
  std::span<const std::uint32_t> steps;
};

/// The number that each row has by some stretches, plus `first`.
std::vector<std::uint32_t> expanded(std::span<const Stretch> stretches, std::size_t first = 0);
/// Whether it is `err`, which is found without holding the values, unless they are complex or have weights.
inline bool is_err(const Reducer& reducer) { return reducer.definition().built_in == "err"; }

class Aggregate {
 public:
  /// What it keeps of one batch. Each reducer needs one of moments, its own results or all the values.
  struct Partial {
    std::string name;
    std::shared_ptr<const Meta> meta;
    Outline outline;
    /// Of each element in each local group. Where that would not be shorter, the rows are kept as `doubles`.
    std::vector<Moments> moments;
    std::optional<Array> doubles;
    /// For each reducer that merges itself, a row for each local group. After those of `first` and `last` comes 1 where
    /// the parts of the run differ at that step, and 0 for any other value.
    std::vector<Array> results;
    /// The second is for the reducers that take every row of a global column.
    Piece held, held_rows, weights;
    /// Like `moments`: how many values they have left out that `count` is to count.
    std::vector<double> repeats;
    /// For `err`, unless each row is a run of its own. Those of one series without parts have no gaps.
    std::optional<Array> in_order;
  };

  /// The batch's rows of a column.
  struct Rows {
    std::function<Array()> read;
    std::function<Piece()> keep;
    /// Null if they have none.
    Piece weights;
    bool are_runs = false;
    bool have_parts = false;
    /// If a step has several of them.
    std::optional<Steps> steps;
    std::function<Piece(const Array&)> keep_others;
    /// Whether each group is one step, in which `count` counts the parts.
    bool groups_are_steps = false;
  };

  /// On any thread.
  static Partial prepare(const Pinned& column, std::span<const Reducer> reducers, const LocalGroups& groups,
                         const Rows& rows);

  /// The reducers must outlive it.
  Aggregate(const Partial& first, std::span<const Reducer> reducers, std::shared_ptr<ScratchPool> pool);
  const std::string& name() const { return name_; }
  const std::shared_ptr<const Meta>& meta() const { return meta_; }
  const Shape& cell() const { return cell_; }

  void merge(const Partial& partial, const Placement& placement);
  /// For each reducer, a row for each group. `group_of_series` is as for `HeldValues`.
  std::vector<Array> finish(std::size_t groups, std::span<const std::uint32_t> group_of_series,
                            const ReduceContext& context);

 private:
  void merge_moments(const Partial& partial, const Placement& placement);
  void merge_repeats(const Partial& partial, const Placement& placement);
  void merge_errors(const Array& values, const Placement& placement);
  void warn_of_short_series(std::size_t groups, const ReduceContext& context) const;
  void merge_own_results(std::size_t groups);
  Array checked_end(const Reducer& reducer, const Array& values, const Array& differ) const;
  Array from_moments(const Reducer& reducer, std::size_t groups) const;

  std::string name_;
  std::shared_ptr<const Meta> meta_;
  std::span<const Reducer> reducers_;
  Shape cell_;
  DType dtype_;
  bool is_weighted_;
  bool is_integer_ = true;
  std::shared_ptr<ScratchPool> pool_;
  std::unique_ptr<GroupErrors> errors_;
  MomentsOfGroups moments_;
  // For each reducer that merges itself, results that are yet to be merged, and the group of each of their rows.
  std::vector<std::vector<Array>> own_results_;
  std::vector<std::uint32_t> own_groups_;
  HeldValues held_, held_rows_;
  std::vector<double> repeats_;
};

}  // namespace datafs::detail

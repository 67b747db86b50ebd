#pragma once

#include <unordered_map>
#include <unordered_set>

#include "datafs/table/detail/aggregate.hpp"
#include "datafs/table/detail/parts.hpp"
#include "datafs/table/group.hpp"

namespace datafs::detail {

/// The name of weights that are no column of the user's, and so are not reduced themselves.
inline constexpr const char* calculated_weight = "(weight)";

/// The same for numbers that tell runs apart.
inline constexpr const char* calculated_run = "(run)";

/// The statistics of groups, before they are named as columns.
struct Aggregated {
  struct Column {
    std::string name;
    std::shared_ptr<const Meta> meta;
    /// For each reducer, a row for each group.
    std::vector<Array> results;
  };
  std::vector<Pinned> keys;
  std::vector<Column> columns;
  /// The columns that were passed over, as some reducer does not apply to them.
  std::vector<std::string> unsuited;

  /// As `group` and `describe` show them. Beside real columns, the imaginary part of a `mean` is `mean/imag`.
  Table wide(std::span<const Reducer> reducers) const;
  Table tall(std::span<const Reducer> reducers) const;
};

/// `group` of rows that come in batches. A batch may lack keys and columns, which are then missing. Without keys, a
/// short column counts with its own rows. A path's scalar counts once in each group that the path has rows in.
class Aggregator {
 public:
  /// A batch, reduced as far as it can be by itself.
  struct Partial {
    LocalGroups groups;
    /// The keys and then what tells runs apart, for each of `groups`.
    std::vector<Array> keys;
    std::vector<std::shared_ptr<const Meta>> keys_meta;
    Piece held_groups;
    /// If runs have parts.
    std::optional<StepCounter::Rows> steps;
    std::size_t rows = 0;
    bool starts_path = true;
    /// Whether each row is from a run that has no other in its group.
    bool rows_are_runs = false;
    /// A scalar has to wait for `merge`, which knows the groups that its path has been in.
    std::vector<std::variant<Aggregate::Partial, Pinned>> columns;
    std::vector<std::string> unsuited;
  };

  /// `options.runs` only says which parts count as runs. With `in_place`, the batches are slices of a table that is
  /// held anyway.
  explicit Aggregator(GroupOptions options, bool in_place = false);

  /// On any thread. No run goes on from one path into the next, and within a path the columns `runs` tell them apart.
  /// `has_whole_index` says that the keys include all that counts the rows of a run.
  Partial prepare(const Table& batch, const std::vector<std::string>& runs = {}, bool starts_path = true,
                  bool has_whole_index = false);
  /// The same, where the batch does not declare its parts and steps.
  Partial prepare_runs(const Table& batch, const RunKeys& runs, bool starts_path, bool has_whole_index = false);
  /// In the order of the rows.
  void merge(const Partial& partial);
  void add(const Table& batch) { merge(prepare(batch)); }

  std::size_t groups() const { return groups_.size(); }
  /// One key so far, with a row for each group.
  Array key(std::size_t position) const { return groups_.key(position); }
  /// The names of the columns lose their first `prefix` characters.
  Aggregated results(Warnings& warnings, std::size_t prefix = 0);
  Table finish(Warnings& warnings) { return results(warnings).wide(options_.reducers); }

 private:
  std::vector<std::size_t> columns_in(const Table& batch, std::vector<std::string>& unsuited) const;
  std::vector<std::uint32_t> steps_of_rows(const Partial& partial, std::span<const Stretch> series);
  HeldBatch place_held(std::span<const Stretch> groups, std::span<const Stretch> series, Piece local_groups);
  void merge_column(const Aggregate::Partial& column, const Placement& placement);
  void merge_scalar(const Pinned& scalar, std::span<const Stretch> groups, std::span<const Stretch> series);
  void keep_new_to_path(std::vector<Stretch>& groups, std::vector<Stretch>& series);
  std::vector<Aggregate*> columns_in_order(Warnings& warnings, std::size_t prefix);

  GroupOptions options_;
  bool in_place_;
  bool tells_runs_apart_;
  /// Whether the values that are held are kept apart by run. That is settled when the first are.
  std::optional<bool> holds_runs_;
  std::shared_ptr<ScratchPool> pool_ = std::make_shared<ScratchPool>();
  std::uint32_t path_ = 1;
  Growing<std::uint32_t> last_path_of_group_;  // only if there are scalars
  Spool spool_;
  KeyIndex groups_;
  std::vector<std::shared_ptr<const Meta>> keys_meta_;
  std::vector<Aggregate> columns_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::unordered_set<std::string> unsuited_;
  // A series is the rows that one run has in one group. These are counted only for reducers that need runs.
  KeyIndex series_of_path_;
  StepCounter steps_of_path_;
  std::size_t series_before_path_ = 0;
  std::vector<std::uint32_t> group_of_series_;
};

bool any_is_of_runs(std::span<const Reducer> reducers);
/// The same but for `err`, which is among the defaults, and so must not make a query refuse or doubt anything.
bool any_studies_series(std::span<const Reducer> reducers);

/// All the rows of one table.
Aggregated aggregate_table(const Table& table, const GroupOptions& options, Warnings& warnings);

}  // namespace datafs::detail

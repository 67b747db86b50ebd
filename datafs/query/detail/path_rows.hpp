// One path of a scan. Names are bound to columns once, and then batches are cut from those that are needed.
#pragma once

#include <atomic>
#include <unordered_map>
#include <unordered_set>

#include "datafs/catalog/detail/parameters.hpp"
#include "datafs/model/detail/levels.hpp"
#include "datafs/query/detail/incomplete_runs.hpp"
#include "datafs/query/detail/joiner.hpp"
#include "datafs/query/detail/per_run.hpp"
#include "datafs/query/detail/pooled_settings.hpp"
#include "datafs/query/detail/restarts.hpp"
#include "datafs/table/detail/interpolation.hpp"
#include "datafs/table/detail/scope.hpp"

namespace datafs::detail {

/// The metadata of the columns that have a unit.
using ColumnUnits = std::unordered_map<std::string, std::shared_ptr<const Meta>>;

/// What all the paths of a scan share.
struct ScanSetup {
  const Query& query;
  ScanPlan plan;
  std::string label;
  std::vector<Pinned> path_fields;
  std::optional<Joiner> joiner;
  /// Whether the query names a column.
  ColumnFilter is_named;
  ColumnFilter likely_columns;
  bool paths_share_a_name = true;
  /// Whether the query asks for a column `state`.
  bool names_state = false;
  /// Whether the incomplete paths are still to be found. Until then each gives its reach.
  bool judges_paths = false;
  /// Those of the first path, which the others' are converted to.
  ColumnUnits units;
  /// The values of `Query::grid`.
  std::vector<double> grid;
  /// With `Query::parts`: for the first path of each run all its paths, and for the others none.
  std::vector<std::vector<std::size_t>> parts;
  /// Whether the paths may yet turn out to be parts that nobody has asked to join. Until then each gives its span.
  std::atomic<bool> may_be_parts = false;
};

std::vector<std::vector<std::size_t>> parts_of_runs(const Query& query, const std::vector<Pinned>& path_fields);
/// For the column `source`: the path, and how many other parts its run has.
std::string source_of_rows(const ScanSetup& setup, std::size_t position);

inline bool has_grid(const Query& query) { return !query.grid.column.empty(); }
std::vector<double> values_of_grid(const Query::Grid& grid);
/// Throws unless groups with these keys take at most one interpolated row from each run.
void refuse_statistics_across_grid(const Query& query, const Names& keys);

/// The first and the last value of a path's declared index.
struct StepSpan {
  double first = 0, last = 0;
  std::size_t path = 0;
};
/// Throws if each begins well within the one before it, or at its end.
void refuse_chain_of_parts(std::vector<StepSpan> spans, const Query& query);

inline constexpr const char* state_column = "state";

/// What the scan compares between paths.
struct PathFindings {
  Warnings warnings;
  /// The names that were asked for in vain and, if there are any, the path's columns.
  std::vector<std::string> lacked, columns;
  /// Each name with wildcards, and whether it is a column as it stands.
  std::vector<std::pair<std::string, bool>> globs;
  std::vector<ParameterPlace> parameters;
  /// The names and metadata of the columns that have a unit or edges.
  std::vector<Pinned> with_units;
  bool is_weighted = false;
  std::size_t abandoned_rows = 0;
  std::optional<StepSpan> span;
  ScannedReach reach;
  PathSettings settings;
};

/// Warns of a value that is not, such as a pickle, which should not keep its neighbours from being seen.
bool is_readable(const Pinned& value, Warnings& warnings);
Pinned flattened(const Pinned& value);
bool looks_along_runs(const FormulaStep& step);

class PathRows {
 public:
  /// Opens the path, and parses the expressions.
  PathRows(const ScanSetup& setup, std::size_t position, Files& files, ParameterCache& parameters);
  const std::string& path() const { return query_.paths[position_]; }
  bool has(const std::string& name) const { return positions_.contains(name) || name == source_column; }
  /// The column that weighs the rows; empty if there is none.
  const std::string& weight() const { return weight_; }
  /// Of the columns that may have a role.
  Schema schema() const;
  /// For the first path to say.
  ColumnUnits units() const;
  std::string choose_label() const;

  /// Chooses the columns and the batches.
  void bind();
  std::size_t batches() const;
  std::size_t bytes_held() const;
  PathFindings& findings() { return findings_; }

  /// On any thread.
  Batch batch(std::size_t number) const;
  /// Empty unless the plan doubts them.
  RunSteps steps_of_runs(const Batch& batch) const;

 private:
  /// A calculation, the condition, or an element of a tensor.
  struct Step {
    std::size_t result;
    Formula formula;
  };

  /// No column has these names.
  static inline const std::string condition_name = {'\0'}, length_name = {'\0', '\0'};

  std::vector<Pinned> open(std::size_t position, Files& files, ParameterCache& parameters);
  void convert_units();
  void index_names();
  void add_step(const std::string& name, const std::string& expression);
  void add_element(const std::string& name);
  void add_label();
  void declare_roles_of_options();
  void note_lacking(const std::string& name);
  Names chosen_names();
  void keep_only_what_is_needed(const Names& chosen, const Names& others);

  // In path_batches.cpp.
  void cut_into_batches();
  void cut_between_steps();
  RowRange rows_of_batch(std::size_t number) const;
  void compute_now();
  void prepare_burn_in();
  void settle_now();
  Scope scope_over(std::vector<Pinned>& values) const;
  Scope without_rounding_of_keys(const Scope& scope, const Formula& condition) const;
  void compute(std::vector<Pinned>& values, Warnings& warnings) const;
  Table table_of(std::vector<Pinned> values, RowRange rows) const;
  Table filtered(Table table, RowRange rows, Batch& batch) const;
  Table first_rows_along(const std::string& counter, bool are_filtered) const;
  Table flattened_table(const Table& table) const;
  Names burn_in_voters(const Table& table) const;

  // In path_parts.cpp.
  void open_parts(Files& files, ParameterCache& parameters);
  void settle_restarts();
  Table rows_along(const std::string& index) const;
  void find_span();

  // In path_frames.cpp.
  void find_values_of_frames();
  Table with_frames_counted_once(const Table& table) const;

  // In path_steps.cpp.
  RunKeys keys_of_steps() const;
  bool has_reducers() const;
  bool shows_step_marks() const { return (plan_.reduces || plan_.marks_steps || per_run_) && !query_.flatten; }
  RunKeys keys_to_mark_steps_by() const;
  void mark_steps(const RunKeys& keys);
  void mark_steps_of_level(const Table& level, const RunKeys& keys);
  std::size_t calculations_before_totals() const;
  void calculate_for_totals();
  Names summed_columns(const RunKeys& keys);
  void take_totals();

  // In path_grid.cpp.
  Names choose_for_grid();
  Table on_grid(const Table& table, const Names& series) const;

  // In path_runs.cpp.
  void find_reach();
  bool is_summary(const std::vector<Pinned>& own) const;
  void find_state(Files& files);
  void leave_out_summary(Batch& batch) const;
  std::string declared_weight() const;
  void find_weight();
  void find_weight_of_steps();
  void add_per_run();
  std::size_t find_step(const std::string& name) const;
  Names keys_of_groups() const;
  Names choose_for_per_run();
  Names choose_possible_labels() const;
  void refuse_mixed_labels(const Table& rows) const;
  Names choose_splits() const;
  void refuse_mixed_splits(const Table& rows) const;
  Names keys_of_runs(const std::vector<Pinned>& values) const;
  Array may_match(std::vector<Pinned>& values, const Names& keys) const;
  std::function<PerRun::Standing(std::size_t)> standings(const std::vector<Pinned>& values, Warnings& warnings) const;
  bool pools_runs_unasked() const;
  void warn_of_doubtful_state(Batch& batch) const;
  void warn_of_unfinished(const std::string& run, Warnings& warnings) const;
  std::string name_of_run(const Table& row) const;
  void reduce_to_runs(PerRun::Path runs, Batch& batch) const;

  // In path_series.cpp.
  Names counters_of_series(bool are_times) const;
  void refuse_mixed_series() const;

  // In path_checks.cpp.
  Table columns_that_may_have_roles(bool with_guesses = false) const;
  void find_roles();
  Names series_of(const std::vector<Pinned>& values, bool is_reported, const Names& more_keys = {}) const;
  RunKeys keys_of_parts(Names series, const Names& apart) const;
  Names series_for_fixed_burn_in() const;
  void warn_of_failed_rows_left_out(const Scope& scope, const Formula& condition, Warnings& warnings) const;
  Names axes_of_integrals() const;
  void refuse_holes_in_integrals() const;
  void find_settings();
  void check_keys_are_not_parameters_too() const;
  void check_levels(const Names& chosen);
  void check_reducer_in_calculation(const Step& step, Warnings& warnings) const;
  void check_runs(Batch& batch) const;

  const ScanSetup& setup_;
  const Query& query_;
  const ScanPlan& plan_;
  std::size_t position_;
  PathFindings findings_;
  Levels levels_;

  /// The stored columns, and a place for the result of each step.
  std::vector<Pinned> values_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::vector<Step> steps_;
  std::unordered_set<std::string_view> calculated_;
  std::vector<std::size_t> chosen_;
  Names compared_;
  /// The rows at which a later part of the run begins.
  std::vector<std::size_t> part_starts_;
  /// What the converted columns had.
  std::map<std::string, std::string> own_units_;
  /// By their roles: what tells runs apart, what counts rows, and the counters that must not go back within a run.
  Names runs_, counts_rows_, index_;
  /// If `runs_` has parts: those, and what the rows of a step agree in.
  Names parts_, steps_of_parts_;
  /// What tells series apart for a burn-in.
  Names series_;
  /// As `CounterRounds` takes them, if a key has counters outside it.
  Names outer_;
  /// The counters of the index that lie outside the column of the grid.
  Names outside_grid_;
  bool has_whole_index_ = false;
  /// The columns that count once in each frame, and the one that numbers the frames.
  Names per_frame_;
  /// A plot, a fit and a correlation count frames themselves. For them, these calculated columns are only marked.
  Names marked_per_frame_;
  bool needs_whole_frames_ = false;
  std::string frames_;
  std::string weight_;
  /// For the reducers in calculations and in the condition.
  std::string weight_of_steps_;

  std::optional<PerRun> per_run_;
  std::optional<Formula> condition_;
  Names kept_by_run_;
  /// The text that nothing names, and the counters, if those repeat.
  Names possible_labels_;
  /// Without `Query::per_run`: the texts such as `split`, if the groups are steps.
  Names splits_;
  /// Whether it is one row about its run, to be taken together with those of other runs.
  bool is_summary_ = false;
  /// Unless unfinished runs are taken too: whether the path is in one, and the column that `merge` has given its rows.
  bool is_unfinished_ = false;
  std::string why_incomplete_;
  std::string state_;
  /// The state of a run that has ended unfinished, if its rows are pooled with those of others unasked.
  std::string doubtful_state_;
  std::string states_of_merged_runs_;

  /// The rows that it has, and those that are read.
  std::size_t length_ = 0;
  std::size_t least_rows_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t batch_rows_ = 1;
  /// If given, these are the batches.
  std::vector<RowRange> cuts_;
  /// If it has several runs, the rows that a fixed burn-in leaves.
  std::optional<Array> kept_;
  /// Whether an automatic burn-in is still to be found, for which the path must be one batch.
  bool settles_in_batch_ = false;
  BurnIn burn_in_;
};

}  // namespace datafs::detail

#pragma once

#include <mutex>
#include <unordered_map>

#include "datafs/log/detail/level.hpp"
#include "datafs/log/detail/parameter_record.hpp"
#include "datafs/log/detail/roll_up.hpp"
#include "datafs/log/log.hpp"

namespace datafs::detail {

/// The metadata of a histogram's bins, and what the stat of the values outside them adds to its name.
inline constexpr const char* edges_key = "edges";
inline constexpr const char* outside_suffix = "_outside";
/// The metadata of a log that has its open rows during a checkpoint.
inline constexpr std::string_view open_rows_key = "datafs.open_rows";

/// One column that a stat has at a level above its own.
struct LevelAggregate {
  /// Whether its reducer is that one of the library's, under whatever name.
  bool is(std::string_view built_in) const {
    return (reducer ? reducer->definition().built_in : std::string_view(name)) == built_in;
  }

  std::string name;
  LogColumn* column = nullptr;
  /// Whether a declaration has given the reducer. If not, the column is stored, and its name must tell.
  bool is_declared = false;
  std::optional<Reducer> reducer;
  bool has_warned = false;  // that no reducer has its name
};

struct LogStat {
  LogStat(std::string name, std::size_t level) : name(std::move(name)), level(level), above(level) {}

  /// The stat's own column at its level, or its first aggregate above; null where it has none.
  LogColumn* column_at(std::size_t at) const;
  /// The column of that built-in aggregate at a level above its own, or null.
  LogColumn* aggregate_at(std::size_t at, std::string_view built_in) const;
  /// Whether its rows at that level are means, as they are at each level between that and its own.
  bool has_means_at(std::size_t at) const;
  /// `value` as one row of its column, which borrows nothing.
  Array row_of(const Array& value) const;
  /// Stages in its column what it has for the open row.
  void stage();
  /// The same for a histogram, unless its column has been given. The later rows count nothing.
  void stage_counts_in_first_of(std::size_t rows);
  /// After the commit of what it has staged.
  void clear_open_row();
  void take_type_of_column();

  Pending pending;
  std::string name;
  std::size_t level = 0;
  LogColumn* column = nullptr;
  std::vector<std::vector<LevelAggregate>> above;  // by level
  bool has_declared_type = false;
  bool has_declared_reducers = false;
  // Of a histogram. The counts are those of the open row.
  std::vector<double> edges;
  std::vector<std::int64_t> counts;
  bool lacks_counts = false;  // those from before a resume or rewind
};

/// Everything behind a `Log` and its stats. Callers hold `mutex`.
class LogState {
 public:
  LogState(const Dir& dir, const std::vector<std::string>& levels, const LogOptions& options);

  std::size_t level_index(std::string_view name) const;
  /// The position of the stat in `stats`. `is_counts` is for the two stats of a histogram.
  std::size_t declare(const std::string& name, DType dtype, const StatOptions& options, bool is_counts = false);
  /// The position of a stat that is declared, or whose column the directory holds.
  std::optional<std::size_t> find(const std::string& name);
  /// The position of what `Log::stat_for` gives.
  std::size_t stat_for(const std::string& key, const Array& value, std::string_view level);
  /// `row` is from `LogStat::row_of`.
  void set(LogStat& stat, const Array& row);
  /// `bytes` are from `to_row_bytes`.
  void set_bytes(LogStat& stat, std::string_view bytes);
  /// The same without `mutex`, if the caller has its bias and nothing needs allocating.
  bool try_set_bytes(Pending& pending, std::string_view bytes) noexcept;
  void set_all(std::size_t level, std::span<const StatValue> values);
  void wait_for_disk() const { levels.back().counters.front()->handle.node().wait_for_disk(); }
  void begin_row(std::int64_t counter);
  /// As `try_end_lowest`.
  bool try_begin_row(std::int64_t counter) noexcept;
  void end(std::size_t level);
  /// `end` of the lowest level without `mutex`, if the caller has the bias of every lock and no column needs more.
  bool try_end_lowest(std::string_view name) noexcept;
  void end_row(std::span<const StatValue> values);
  /// As `try_end_lowest`.
  bool try_end_row(std::span<const StatValue> values) noexcept;
  void end_rows(const Row& columns);
  void rewind(const std::vector<std::int64_t>& step);
  /// Takes each level's first open row from the metadata, where an edit through a mount may have moved it. Returns
  /// whether any has moved.
  bool follow_edits();
  /// One row: `reducer` of the stat's rows at that level that belong to the open row above.
  Array so_far(const LogStat& stat, std::size_t at, const Reducer& reducer);

  void warn_of_collision(const LogStat& stat);
  /// The counters of the open rows, outermost first.
  std::vector<std::int64_t> step() const;
  /// Lets the caller's next rows take the quick ways, which know nothing of checkpoints.
  void favour_caller() noexcept {
    if (checkpoints_ == 0) mutex.favour_caller();
  }

  /// From the first of these to the second, the directory's metadata holds the open rows; see `StoredOpenRows`.
  void begin_checkpoint();
  void end_checkpoint();

  BiasedMutex mutex;
  std::atomic<bool> has_warned = false;
  Dir dir;
  std::vector<LogLevel> levels;
  std::vector<std::unique_ptr<LogStat>> stats;

 private:
  void open_levels(const std::vector<std::string>& names);
  /// The step that follows from the rows alone.
  std::vector<std::int64_t> step_after_rows() const;
  void set_step(const std::vector<std::int64_t>& step);
  bool has_open_rows_below(std::size_t level) const;

  // stored.cpp
  /// Null unless that level has a series at `path`.
  LogColumn* stored_column(std::size_t level, const Path& path);
  std::vector<LevelAggregate> stored_aggregates(std::size_t level, const std::string& stat);
  void take_up_stat(const std::string& name, std::size_t home, LogColumn& column);
  void take_up_stats();
  /// For a stat whose name is also that of another's stored aggregate, such as `loss/val` beside `loss`.
  void take_from_aggregates(const LogStat& stat);
  std::optional<Reducer> reducer_named(const std::string& name) const;
  /// Gives a stored aggregate the reducer of its name. If there is none, and it would have `rows` to reduce, it warns.
  void find_reducer(const LogStat& stat, LevelAggregate& aggregate, const Array& rows) const;

  // undeclared.cpp
  std::size_t position_of_key(const std::string& key, const Array& value, std::string_view level);
  void widen(LogStat& stat, DType dtype);

  // open_rows.cpp
  /// The stats' values that wait for their rows, but for those that the next commit takes.
  Meta waiting_values(const std::function<bool(const LogStat&)>& is_taken);
  /// What the metadata must hold of the open rows after the next commit; null but during a checkpoint. Without
  /// `ending`, that commit is of whole rows of the lowest level.
  Meta open_rows_after(std::optional<std::size_t> ending);
  /// Under the tree's mutex.
  void store_open_rows(const Meta& open_rows) const;
  void restore_open_rows();

  // aggregates.cpp
  /// The rows of `column`, of level `at`, that belong to the open row above.
  Array open_rows(const LogColumn& column, std::size_t at) const;
  /// Those of a stat, with what its aggregates need to know of them.
  RowsBelow rows_below(const LogStat& stat, std::size_t at) const;
  /// One row for each reducer. The first result that is in doubt gets the log's one warning of that.
  std::vector<Array> reduce_rows(const LogStat& stat, const RowsBelow& rows, std::span<const Reducer> reducers);
  /// The quick way for the usual stat: a short block of doubles, all there and of equal weight.
  bool try_stage_from_moments(const LogStat& stat, std::size_t level);
  void stage_aggregates(LogStat& stat, std::size_t level);
  /// Gives a `total_weight` to each mean whose `count` is not its weight.
  void add_total_weights();
  /// Makes the stat the weight of its level, if its column has that role.
  void take_up_weight(const LogStat& stat);

  /// Records the parameters that have changed, before a row is added that has no rows below it.
  void note_parameters();
  LogPosition position() const;

  LogStat& stat_of(const StatValue& value) const;
  void set_bits(LogStat& stat, std::uint64_t bits);
  bool has_unaccounted(std::size_t level) const;
  void check_name_of_stat(const std::string& name, std::size_t home) const;
  void redeclare(LogStat& known, DType dtype, const StatOptions& options);
  /// Makes the stat's column, and those of its aggregates. Levels for which `options` name none get `usual`.
  void add_columns(LogStat& stat, DType dtype, const StatOptions& options, const std::vector<Reducer>& usual);
  std::size_t add_stat(std::unique_ptr<LogStat> stat, bool is_counts);
  void check_can_weigh(const std::string& name, std::size_t home, DType dtype, const Shape& cell) const;
  void declare_weight(const LogStat& stat);
  void add_meta(const LogStat& stat, const Meta::Object& meta) const;
  void stage_counters(std::size_t level);
  /// Commits what is staged at the lowest level, together with what `open_rows_after` has given.
  void commit_lowest_rows(std::size_t rows, const Meta& waiting);
  void end_one(std::size_t level);
  void stage_row(std::size_t level);
  /// Under the tree's mutex, once the row above the carried ones has ended.
  void forget_carried(LogLevel& level) const;
  /// Commits what is staged at a level above the lowest. False if an edit has moved open rows since it was staged.
  bool try_commit_upper_row(std::size_t level, const Meta& waiting);
  /// The directory's metadata, with this as each level's first open row.
  std::shared_ptr<const Meta> meta_with(const std::vector<std::size_t>& first_open) const;
  /// Under the tree's mutex.
  void replace_meta(std::shared_ptr<const Meta> meta) const;
  /// `follow_edits` under the tree's mutex.
  bool take_first_open();
  std::vector<std::size_t> first_open() const;

  std::vector<Reducer> default_reducers_;
  std::vector<LogStat*> lowest_counts_;  // the histograms' stats at the lowest level, which whole rows take too
  std::size_t checkpoints_ = 0;          // that are being taken
  std::unordered_map<std::string, std::size_t> positions_;  // in `stats`, by name
  std::optional<std::int64_t>
      begun_;  // the counter of the lowest level's row that `begin_row` has given its parameters
  bool has_doubted_ = false;
  bool may_lack_total_weights_ = true;
  std::optional<ParameterRecord> parameters_;
};

}  // namespace datafs::detail

#pragma once

#include <mutex>
#include <unordered_map>

#include "datafs/log/detail/level.hpp"
#include "datafs/log/log.hpp"

namespace datafs::detail {

struct LogStat {
  /// What the stat has at one level above its own.
  struct Aggregates {
    std::vector<Reducer> reducers;
    std::vector<LogColumn*> columns;
  };
  /// The stat's own column at its level, or its first aggregate above; null where it has none.
  LogColumn* column_at(std::size_t at) const;
  /// `value` as one row of its column, which borrows nothing.
  Array row_of(const Array& value) const;

  Pending pending;
  std::string name;
  std::size_t level = 0;
  LogColumn* column = nullptr;
  std::vector<Aggregates> above;  // by level
  // Of a histogram. The counts are those of the open row.
  std::vector<double> edges;
  std::vector<std::int64_t> counts;
};

/// Everything behind a `Log` and its stats. Callers hold `mutex`.
class LogState {
 public:
  LogState(const Dir& dir, const std::vector<std::string>& levels, const LogOptions& options);

  std::size_t level_index(std::string_view name) const;
  /// The position of the stat in `stats`. `is_counts` is for the two stats of a histogram.
  std::size_t declare(const std::string& name, DType dtype, const StatOptions& options, bool is_counts = false);
  /// The position of a stat that is declared, or that the directory holds and that is declared now.
  std::optional<std::size_t> find_or_resume(const std::string& name);
  /// `row` is from `LogStat::row_of`.
  void set(LogStat& stat, const Array& row);
  /// `bytes` are from `to_row_bytes`.
  void set_bytes(LogStat& stat, std::string_view bytes);
  /// The same without `mutex`, if the caller has its bias and nothing needs allocating.
  bool try_set_bytes(Pending& pending, std::string_view bytes) noexcept;
  void set_all(std::size_t level, std::span<const StatValue> values);
  void wait_for_disk() const { levels.back().counters.front()->handle.node().wait_for_disk(); }
  void end(std::size_t level);
  /// `end` of the lowest level without `mutex`, if the caller has the bias of every lock and no column needs more.
  bool try_end_lowest(std::string_view name) noexcept;
  void end_row(std::span<const StatValue> values);
  /// As `try_end_lowest`.
  bool try_end_row(std::span<const StatValue> values) noexcept;
  void end_rows(const Row& columns);
  void rewind(const std::vector<std::int64_t>& step);
  /// The rows of `column`, of level `at`, that belong to the open row above.
  Array open_rows(const LogColumn& column, std::size_t at) const;

  /// One row for each reducer. The first result that is in doubt gets the log's one warning of that.
  std::vector<Array> reduce_rows(const LogStat& stat, const Array& rows, std::span<const Reducer> reducers);

  void warn_of_collision(const LogStat& stat);
  /// For a histogram whose open row has just been resumed or rewound.
  void warn_if_counts_are_lost(const LogStat& stat) const;

  BiasedMutex mutex;
  std::atomic<bool> has_warned = false;
  std::atomic<unsigned> crowd = 0;  // see `Turn`
  Dir dir;
  std::vector<LogLevel> levels;
  std::vector<std::unique_ptr<LogStat>> stats;

 private:
  void open_levels(const std::vector<std::string>& names);
  void resume_counters();
  /// The names of the stats that the directory holds at that level, but for histograms.
  std::vector<std::string> stored_stats(std::size_t home) const;
  void resume_stats();
  void warn_of_undeclared(std::size_t home) const;
  LogStat& stat_of(const StatValue& value) const;
  void set_bits(LogStat& stat, std::uint64_t bits);
  bool has_unaccounted(std::size_t level) const;
  void redeclare(const LogStat& known, DType dtype, const StatOptions& options) const;
  void add_meta(const LogStat& stat, const Meta::Object& meta) const;
  void stage_counters(std::size_t level);
  void commit_lowest_row();
  void end_one(std::size_t level);
  void stage_aggregates(LogStat& stat, std::size_t level);
  /// The directory's metadata, with this as each level's first open row.
  std::shared_ptr<const Meta> meta_with(const std::vector<std::size_t>& first_open) const;
  std::vector<std::size_t> first_open() const;

  std::vector<Reducer> default_reducers_;
  bool has_stats_to_resume_ = false;
  std::unordered_map<std::string, std::size_t> positions_;  // in `stats`, by name
  bool has_doubted_ = false;
};

}  // namespace datafs::detail

// `LogState`: taking up the stats whose columns the directory holds.
#include <algorithm>
#include <unordered_set>

#include "datafs/base/text.hpp"
#include "datafs/log/detail/state.hpp"

namespace datafs::detail {
namespace {

bool is_column(const Status& status) { return status.kind == Kind::value && !status.shape.empty(); }

bool is_histogram(const Dir& level, const std::string& name) {
  const Status outside = level.status(name + outside_suffix);
  if (!is_column(outside) || outside.dtype != DType::int64 || outside.shape.size() != 2) return false;
  const Status bins = level.status(name);
  return is_column(bins) && bins.dtype == DType::int64 && bins.shape.size() == 2 &&
         level.meta(name)[edges_key].list().size() == bins.shape[1] + 1;
}

bool is_outside_of_histogram(const Dir& level, const std::string& name) {
  const std::string_view suffix = outside_suffix;
  return name.ends_with(suffix) && is_histogram(level, name.substr(0, name.size() - suffix.size()));
}

bool has_values(const Array& rows) {
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    if (!rows.is_missing(row)) return true;
  }
  return false;
}

}  // namespace

LogColumn* LogState::stored_column(std::size_t level, const Path& path) {
  const Path full = Path(levels[level].name) / path;
  if (!is_column(dir.status(full))) return nullptr;
  LogColumn* column = nullptr;
  transact(*Access::tree(dir),
           [&](Transaction& txn) { column = &levels[level].column(txn, txn.value(Access::node(dir), full.string())); });
  return column;
}

std::vector<LevelAggregate> LogState::stored_aggregates(std::size_t level, const std::string& stat) {
  std::vector<LevelAggregate> aggregates;
  const Path holder = Path(levels[level].name) / stat;
  if (!dir.is_directory(holder)) return aggregates;
  for (const DirEntry& entry : dir.list(holder)) {
    const Path path = Path(stat) / entry.name;
    const bool has_own_aggregates = level != 0 && dir.is_directory(Path(levels[level - 1].name) / path);
    if (has_own_aggregates) continue;
    if (LogColumn* column = stored_column(level, path)) aggregates.push_back({entry.name, column});
  }
  return aggregates;
}

void LogState::take_up_stat(const std::string& name, std::size_t home, LogColumn& column) {
  auto stat = std::make_unique<LogStat>(name, home);
  stat->column = &column;
  for (std::size_t i = home; i-- > 0 && stat->column_at(i + 1) != nullptr;) stat->above[i] = stored_aggregates(i, name);
  const Dir level = dir.open_dir(levels[home].name);
  const bool is_bins = is_histogram(level, name);
  if (is_bins) {
    const Meta edges = level.meta(name)[edges_key];
    for (const Meta& edge : edges.list()) stat->edges.push_back(edge.as<double>());
    stat->lacks_counts = has_open_rows_below(home);
  }
  take_up_weight(*stat);
  add_stat(std::move(stat), is_bins || is_outside_of_histogram(level, name));
}

void LogState::take_up_stats() {
  for (std::size_t home = levels.size(); home-- > 0;) {
    std::unordered_set<const LogColumn*> taken(levels[home].counters.begin(), levels[home].counters.end());
    for (const auto& stat : stats) {
      for (const LevelAggregate& aggregate : stat->above[home]) taken.insert(aggregate.column);
    }
    for (const DirEntry& entry : dir.open_dir(levels[home].name).recursive_directory_iterator()) {
      LogColumn* column = stored_column(home, entry.path);
      if (column != nullptr && !taken.contains(column) && !positions_.contains(entry.path.string()))
        take_up_stat(entry.path.string(), home, *column);
    }
  }
}

void LogState::take_from_aggregates(const LogStat& stat) {
  const auto other = positions_.find(Path(stat.name).parent_path().string());
  if (other == positions_.end() || stats[other->second]->level <= stat.level) return;
  std::vector<LevelAggregate>& aggregates = stats[other->second]->above[stat.level];
  const auto found = std::ranges::find(aggregates, stat.column, &LevelAggregate::column);
  if (found == aggregates.end() || found->is_declared) return;
  aggregates.erase(found);
  // The levels above reduce the first aggregate, so they end with the last.
  for (std::size_t i = 0; aggregates.empty() && i < stat.level; ++i) stats[other->second]->above[i].clear();
}

std::optional<std::size_t> LogState::find(const std::string& name) {
  if (const auto found = positions_.find(name); found != positions_.end()) return found->second;
  for (std::size_t home = levels.size(); home-- > 0;) {
    const Status column = dir.status(Path(levels[home].name) / name);
    if (!is_column(column)) continue;
    StatOptions options{.level = levels[home].name, .cell = {column.shape.begin() + 1, column.shape.end()}};
    if (home != 0) options.reducers[levels[home - 1].name] = {};
    return declare(name, column.dtype, options);
  }
  return std::nullopt;
}

std::optional<Reducer> LogState::reducer_named(const std::string& name) const try {
  if (name == total_weight_name) return total_weight();
  const auto found = std::ranges::find(default_reducers_, name, &Reducer::name);
  return found != default_reducers_.end() ? *found : Reducer(name);
} catch (const Error&) {
  return std::nullopt;
}

void LogState::find_reducer(const LogStat& stat, LevelAggregate& aggregate, const Array& rows) const {
  std::optional<Reducer> reducer = reducer_named(aggregate.name);
  const LogColumn& column = *aggregate.column;
  if (reducer && reducer->result_type(rows.dtype()) == column.dtype && rows.cell() == column.cell) {
    aggregate.reducer = std::move(reducer);
  } else if (has_values(rows) && !std::exchange(aggregate.has_warned, true)) {
    print_warning(
        fmt::format("warning: '{0}/{1}' in the log '{2}' gets missing rows, since this program has no reducer '{1}' "
                    "for it; declare '{0}' with that reducer before its level ends, or register it",
                    stat.name, aggregate.name, dir.path()));
  }
}

}  // namespace datafs::detail

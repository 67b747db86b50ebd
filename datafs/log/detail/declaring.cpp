// `LogState`: declaring stats.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/log/detail/state.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/stats/detail/sample.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

struct PlannedColumn {
  std::size_t level;
  std::string path;
  DType dtype;
  std::optional<Reducer> reducer;  // none for the stat's own column
};

Meta::Object meta_of(const StatOptions& options) {
  Meta::Object meta = options.meta;
  if (options.is_x) meta.emplace_back("plot.is_x", true);
  return meta;
}

std::vector<Reducer> that_apply(const std::vector<Reducer>& reducers, DType input) {
  std::vector<Reducer> applying;
  if (input == DType::string) return applying;
  applying.reserve(reducers.size());
  const auto applies = [&](const Reducer& reducer) { return reducer.result_type(input).has_value(); };
  std::ranges::copy_if(reducers, std::back_inserter(applying), applies);
  return applying;
}

// The stat's own column comes first.
std::vector<PlannedColumn> plan_columns(const std::vector<LogLevel>& levels, const LogStat& stat, DType dtype,
                                        const StatOptions& options, const std::vector<Reducer>& usual) {
  std::vector<PlannedColumn> planned;
  planned.reserve(1 + stat.level * usual.size());
  planned.push_back({stat.level, stat.name, dtype});
  DType below = dtype;
  bool has_ended = false;
  for (std::size_t i = stat.level; i-- > 0;) {
    std::vector<Reducer> reducers;
    if (const auto chosen = options.reducers.find(levels[i].name); chosen != options.reducers.end()) {
      reducers = chosen->second;
    } else if (!has_ended) {
      reducers = that_apply(usual, below);
    }
    if (has_ended && !reducers.empty())
      fail(std::errc::invalid_argument, "it has nothing at '{}' for '{}' to reduce", levels[i + 1].name,
           levels[i].name);
    for (const Reducer& reducer : reducers) {
      if (std::ranges::count(reducers, reducer.name(), &Reducer::name) > 1)
        fail(Errc::bad_name, "the reducer '{}' is named twice", reducer.name());
      planned.push_back({i, stat.name + '/' + reducer.name(), checked_result_type(reducer, below), reducer});
    }
    if (!reducers.empty()) {
      below = checked_result_type(reducers.front(), below);
    } else if (const LogColumn* stored = stat.column_at(i)) {
      below = stored->dtype;
    } else {
      has_ended = true;
    }
  }
  return planned;
}

// Stored aggregates that a declaration leaves out go on, after the declared ones.
void add_stored(std::vector<LevelAggregate>& declared, const std::vector<LevelAggregate>& stored) {
  for (const LevelAggregate& aggregate : stored) {
    if (std::ranges::count(declared, aggregate.column, &LevelAggregate::column) == 0)
      declared.push_back({aggregate.name, aggregate.column});
  }
}

bool are_made_by(std::span<const LevelAggregate> aggregates, const std::vector<Reducer>& reducers) {
  const auto are_named_so = [&](const auto& some) {
    return std::ranges::equal(some, reducers, {}, &LevelAggregate::name, &Reducer::name);
  };
  const auto declared = static_cast<std::size_t>(std::ranges::count(aggregates, true, &LevelAggregate::is_declared));
  const bool ends_in_weight = !aggregates.empty() && aggregates.back().is(total_weight_name);
  return are_named_so(aggregates.first(declared)) ||
         are_named_so(aggregates.first(aggregates.size() - (ends_in_weight ? 1 : 0)));
}

}  // namespace

void LogState::add_meta(const LogStat& stat, const Meta::Object& meta) const {
  for (std::size_t i = 0; i <= stat.level && !meta.empty(); ++i) {
    if (stat.column_at(i) == nullptr) continue;
    std::vector<Path> paths = {Path(levels[i].name) / stat.name};
    // A table has the metadata of its columns, and not of the directories that they are in.
    if (i < stat.level && (Meta(meta).contains("plot.is_x") || Meta(meta).contains(edges_key)))
      paths.push_back(paths.front() / stat.above[i].front().name);
    for (const Path& path : paths) {
      const Meta before = dir.meta(path);
      for (const auto& [key, value] : meta) {
        if (!before.contains(key) || before[key] != value) dir.set_meta(path, key, value);
      }
    }
  }
}

void LogState::check_can_weigh(const std::string& name, std::size_t home, DType dtype, const Shape& cell) const {
  if (!is_real(dtype) || !cell.empty()) fail(Errc::wrong_type, "a weight is one real number in each row");
  for (const auto& other : stats) {
    if (other->column == levels[home].weight && other->name != name)
      fail(std::errc::invalid_argument, "the level '{}' has the weight '{}' already", levels[home].name, other->name);
  }
}

// Its sums are the weights of the rows above.
void LogState::declare_weight(const LogStat& stat) {
  for (std::size_t i = stat.level + 1; i-- > 0;) {
    if (i != stat.level && (stat.above[i].empty() || !stat.above[i].front().is("sum"))) break;
    const Path column = stat.column_at(i)->handle.path();
    if (const Meta role = to_string(Role::weight); dir.meta(column)[role_key] != role)
      dir.set_meta(column, role_key, role);
  }
  take_up_weight(stat);
}

void LogState::take_up_weight(const LogStat& stat) {
  const LogColumn& column = *stat.column;
  if (levels[stat.level].weight != nullptr || !is_real(column.dtype) || !column.cell.empty()) return;
  if (dir.meta(column.handle.path())[role_key] != Meta(to_string(Role::weight))) return;
  levels[stat.level].weight = &column;
  may_lack_total_weights_ = true;
}

void LogState::add_columns(LogStat& stat, DType dtype, const StatOptions& options, const std::vector<Reducer>& usual) {
  for (const auto& entry : options.reducers) {
    if (level_index(entry.first) >= stat.level)
      fail(std::errc::invalid_argument, "it has reducers for '{}', which is not above its level", entry.first);
  }
  std::vector<PlannedColumn> planned = plan_columns(levels, stat, dtype, options, usual);
  const Shape cell = stat.column != nullptr ? stat.column->cell : options.cell;
  std::vector<LogColumn*> columns;
  transact(*Access::tree(dir), [&](Transaction& txn) {
    std::vector<ValueNode*> values;
    values.reserve(planned.size());
    for (const PlannedColumn& column : planned)
      values.push_back(
          &txn.series(Access::node(dir), levels[column.level].name + '/' + column.path, column.dtype, cell));
    // A value that the program filled itself may be longer than its level. Only then are the other columns visited.
    bool is_longer = false;
    for (std::size_t k = 0; k < planned.size(); ++k) {
      txn.ready(*values[k]);
      is_longer = is_longer || levels[planned[k].level].is_shorter_than(*values[k]);
    }
    for (std::size_t i = 0; is_longer && i <= stat.level; ++i) levels[i].check(txn);
    for (std::size_t k = 0; k < planned.size(); ++k)
      columns.push_back(&levels[planned[k].level].column(txn, *values[k]));
    for (std::size_t k = 0; k < planned.size(); ++k) levels[planned[k].level].pad(*values[k]);
    for (std::size_t i = 0; is_longer && i <= stat.level; ++i) levels[i].align();
  });
  stat.column = columns.front();
  std::vector<std::vector<LevelAggregate>> above(stat.level);
  for (std::vector<LevelAggregate>& aggregates : above) aggregates.reserve(usual.size());
  for (std::size_t k = 0; k < planned.size(); ++k) {
    if (std::optional<Reducer>& reducer = planned[k].reducer)
      above[planned[k].level].push_back({reducer->name(), columns[k], true, std::move(reducer)});
  }
  for (std::size_t i = 0; i < stat.level; ++i) add_stored(above[i], stat.above[i]);
  stat.above = std::move(above);
  stat.has_declared_reducers = true;
  may_lack_total_weights_ = true;
}

std::size_t LogState::add_stat(std::unique_ptr<LogStat> stat, bool is_counts) {
  LogStat& added = *stats.emplace_back(std::move(stat));
  added.take_type_of_column();
  positions_.emplace(added.name, stats.size() - 1);
  if (is_counts) {
    added.counts.resize(count_of(added.column->cell));
    if (added.level + 1 == levels.size()) lowest_counts_.push_back(&added);
  } else {
    levels[added.level].bind(*added.column, added.pending);
  }
  return stats.size() - 1;
}

void LogState::redeclare(LogStat& known, DType dtype, const StatOptions& options) {
  if (known.column->dtype != dtype)
    fail(Errc::wrong_type, "it holds {}, not {}", to_string(known.column->dtype), to_string(dtype));
  if ((!options.cell.empty() && options.cell != known.column->cell) ||
      (!options.level.empty() && level_index(options.level) != known.level)) {
    fail(Errc::wrong_shape, "it was declared at level '{}' with shape {}", levels[known.level].name,
         to_string(known.column->cell));
  }
  if (options.is_weight) check_can_weigh(known.name, known.level, dtype, known.column->cell);
  if (!known.has_declared_reducers && !options.reducers.empty()) add_columns(known, dtype, options, {});
  for (const auto& [level, reducers] : options.reducers) {
    const std::size_t at = level_index(level);
    if (at >= known.level || !are_made_by(known.above[at], reducers))
      fail(std::errc::invalid_argument, "it was declared with other reducers for '{}'", level);
  }
  add_meta(known, meta_of(options));
  if (options.is_weight) declare_weight(known);
}

void LogState::check_name_of_stat(const std::string& name, std::size_t home) const {
  const std::vector<std::string> parts = Path(name).names();
  if (fmt::format("{}", fmt::join(parts, "/")) != name || name.empty())
    fail(Errc::bad_name, "a stat's name is a relative path");
  for (const std::string& part : parts) check_name(part);
  for (std::size_t i = 0; i <= home; ++i) {
    if (levels[i].name == parts.front()) fail(Errc::bad_name, "a counter has that name");
  }
}

std::size_t LogState::declare(const std::string& name, DType dtype, const StatOptions& options, bool is_counts) {
  const std::size_t home = options.level.empty() ? levels.size() - 1 : level_index(options.level);
  check_new_meta(options.meta);
  if (options.is_x && options.is_weight) fail(std::errc::invalid_argument, "it cannot be both the x axis and a weight");
  if (const auto found = positions_.find(name); found != positions_.end()) {
    LogStat& known = *stats[found->second];
    if (!known.counts.empty() != is_counts) fail(Errc::wrong_type, "it cannot be both a histogram and another stat");
    redeclare(known, dtype, options);
    return found->second;
  }
  check_name_of_stat(name, home);
  std::vector<Reducer> usual = default_reducers_;
  if (options.is_weight) check_can_weigh(name, home, dtype, options.cell);
  if (is_counts || options.is_weight) usual = {"sum"};
  if (options.is_x) usual = {"last"};
  auto stat = std::make_unique<LogStat>(name, home);
  add_columns(*stat, dtype, options, usual);
  add_meta(*stat, meta_of(options));
  if (options.is_weight) declare_weight(*stat);
  take_from_aggregates(*stat);
  return add_stat(std::move(stat), is_counts);
}

}  // namespace datafs::detail

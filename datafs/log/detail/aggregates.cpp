// `LogState`: the aggregates of the open rows.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "datafs/log/detail/state.hpp"
#include "datafs/stats/detail/errors.hpp"

namespace datafs::detail {

LogColumn* LogStat::column_at(std::size_t at) const {
  if (at >= level) return at == level ? column : nullptr;
  return above[at].empty() ? nullptr : above[at].front().column;
}

LogColumn* LogStat::aggregate_at(std::size_t at, std::string_view built_in) const {
  const auto found = std::ranges::find_if(above[at], [&](const LevelAggregate& it) { return it.is(built_in); });
  return found != above[at].end() ? found->column : nullptr;
}

bool LogStat::has_means_at(std::size_t at) const {
  const auto begins_with_mean = [](const std::vector<LevelAggregate>& it) {
    return !it.empty() && it.front().is("mean");
  };
  return at < level && std::ranges::all_of(std::span(above).subspan(at), begins_with_mean);
}

Array LogState::open_rows(const LogColumn& column, std::size_t at) const {
  return column.handle.read().slice(levels[at].first_open, Array::no_row);
}

RowsBelow LogState::rows_below(const LogStat& stat, std::size_t at) const {
  RowsBelow rows{.values = open_rows(*stat.column_at(at), at), .are_runs = levels[at].counts_runs};
  const LogColumn* own_weight = levels[stat.level].weight != stat.column ? levels[stat.level].weight : nullptr;
  const LogColumn* weights = at == stat.level ? own_weight : nullptr;
  if (stat.has_means_at(at)) {
    rows.are_means = true;
    rows.are_counted = own_weight == nullptr;
    weights = stat.aggregate_at(at, total_weight_name);
    if (weights == nullptr) weights = stat.aggregate_at(at, "count");
    if (const LogColumn* errors = stat.aggregate_at(at, "err")) rows.errors = open_rows(*errors, at);
  }
  if (weights == nullptr) return rows;
  rows.weights = open_rows(*weights, at);
  // A row may have come through a mount between the two reads.
  if (rows.weights->rows() != rows.values.rows()) {
    std::vector<std::size_t> alongside(rows.values.rows(), Array::no_row);
    for (std::size_t row = 0; row < std::min(alongside.size(), rows.weights->rows()); ++row) alongside[row] = row;
    rows.weights = rows.weights->take(alongside);
  }
  return rows;
}

void LogState::add_total_weights() {
  if (!may_lack_total_weights_) return;
  for (const auto& stat : stats) {
    for (std::size_t at = 1; at < stat->level; ++at) {
      const bool is_count_enough =
          at + 1 == stat->level && levels[stat->level].weight == nullptr && stat->aggregate_at(at, "count") != nullptr;
      if (!stat->has_means_at(at) || is_count_enough || stat->aggregate_at(at, total_weight_name) != nullptr) continue;
      const Path path = Path(levels[at].name) / stat->name / total_weight_name;
      LogColumn* column = nullptr;
      transact(*Access::tree(dir), [&](Transaction& txn) {
        ValueNode& value = txn.series(Access::node(dir), path.string(), DType::float64, stat->column->cell);
        value.meta = std::make_shared<Meta>(Meta::Object{{"hidden", true}});
        column = &levels[at].column(txn, value);
        levels[at].pad(value);
      });
      stat->above[at].push_back({std::string(total_weight_name), column, false, total_weight()});
    }
  }
  may_lack_total_weights_ = false;
}

bool LogState::try_stage_from_moments(const LogStat& stat, std::size_t level) {
  const LogLevel& below = levels[level + 1];
  const auto needs_only_moments = [](const LevelAggregate& it) {
    return it.reducer && (it.reducer->definition().from_moments != nullptr || it.is("err"));
  };
  if (stat.level != level + 1 || below.weight != nullptr || below.counts_runs) return false;
  if (!stat.column->holds_doubles() || !std::ranges::all_of(stat.above[level], needs_only_moments)) return false;
  const Bytes all = stat.column->bytes_at_hand();
  const std::size_t rows = all.as<double>().size();
  if (rows < below.first_open + 2 || rows > below.first_open + moments_block) return false;
  const std::span<const double> x = all.as<double>().subspan(below.first_open);
  const Moments moments = block_moments(x.data(), x.size());
  if (moments.count != static_cast<double>(x.size()) || !is_finite(moments.squares)) return false;
  for (const LevelAggregate& aggregate : stat.above[level]) {
    const auto from_moments = aggregate.reducer->definition().from_moments;
    const double result = from_moments != nullptr ? from_moments(moments) : error_of_one_run(x, moments);
    LogColumn& column = *aggregate.column;
    column.stage(column.holds_doubles() ? std::bit_cast<std::uint64_t>(result) : static_cast<std::uint64_t>(result));
  }
  return true;
}

void LogState::stage_aggregates(LogStat& stat, std::size_t level) {
  std::vector<LevelAggregate>& aggregates = stat.above[level];
  if (aggregates.empty() || try_stage_from_moments(stat, level)) return;
  const RowsBelow rows = rows_below(stat, level + 1);
  bool may_doubt = false;
  for (LevelAggregate& aggregate : aggregates) {
    if (!aggregate.reducer) find_reducer(stat, aggregate, rows.values);
    if (aggregate.reducer && aggregate.reducer->definition().caveat != nullptr) may_doubt = !has_doubted_;
  }
  if (rows.values.cell().empty() && !may_doubt) {
    RollUp results(rows);
    for (const LevelAggregate& aggregate : aggregates) {
      if (aggregate.reducer) aggregate.column->stage(results.reduce(*aggregate.reducer));
    }
    return;
  }
  std::vector<Reducer> reducers;
  std::vector<LogColumn*> columns;
  for (const LevelAggregate& aggregate : aggregates) {
    if (!aggregate.reducer) continue;
    reducers.push_back(*aggregate.reducer);
    columns.push_back(aggregate.column);
  }
  std::vector<Array> reduced = reduce_rows(stat, rows, reducers);
  for (std::size_t r = 0; r < reducers.size(); ++r) columns[r]->stage(std::move(reduced[r]));
}

std::vector<Array> LogState::reduce_rows(const LogStat& stat, const RowsBelow& rows,
                                         std::span<const Reducer> reducers) {
  if (has_doubted_) return roll_up(rows, reducers, {});
  Warnings warnings;
  std::vector<Array> reduced = roll_up(rows, reducers, [&](const Caveat& caveat, const std::string& figures) {
    warnings.add(caveat, [&] { return fmt::format("'{}' in the log '{}' ({})", stat.name, dir.path(), figures); });
  });
  warnings.report();
  has_doubted_ = !warnings.empty();
  return reduced;
}

Array LogState::so_far(const LogStat& stat, std::size_t at, const Reducer& reducer) {
  RowsBelow rows = rows_below(stat, at);
  while (follow_edits()) rows = rows_below(stat, at);
  return reduce_rows(stat, rows, {&reducer, 1}).front();
}

}  // namespace datafs::detail

// `LogState`: ending rows, and taking them back.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/text.hpp"
#include "datafs/log/detail/state.hpp"
#include "datafs/stats/detail/sample.hpp"

namespace datafs::detail {
namespace {

void stage_pending(LogStat& stat) {
  if (stat.counts.empty()) return stat.column->stage(stat.pending);
  stat.pending.times_staged = stat.pending.times_set;
  stat.column->stage_bytes({reinterpret_cast<const char*>(stat.counts.data()), stat.column->row_size});
}

void truncate(LogLevel& level, std::size_t rows) {
  const ValueLocks locks(level.values());
  for (ValueNode* value : level.values()) value->truncate(rows);
}

void replace_meta(DirNode& dir, std::shared_ptr<const Meta> meta) {
  dir.meta = std::move(meta);
  dir.changed();
}

}  // namespace

LogColumn* LogStat::column_at(std::size_t at) const {
  if (at >= level) return at == level ? column : nullptr;
  return above[at].columns.empty() ? nullptr : above[at].columns.front();
}

Array LogState::open_rows(const LogColumn& column, std::size_t at) const {
  return column.handle.read().slice(levels[at].first_open, Array::no_row);
}

bool LogState::has_unaccounted(std::size_t level) const {
  if (level + 1 < levels.size() && levels[level + 1].rows() > levels[level + 1].first_open) return true;
  return std::ranges::any_of(stats, [&](const auto& stat) { return stat->level == level && stat->pending.is_set(); });
}

void LogState::end(std::size_t level) {
  if (has_stats_to_resume_ && level + 1 < levels.size()) resume_stats();
  for (std::size_t below = levels.size() - 1; below > level; --below) {
    if (has_unaccounted(below)) end_one(below);
  }
  end_one(level);
}

bool LogState::try_end_lowest(std::string_view name) noexcept {
  const std::uint16_t owner = mutex.owner();
  if (!BiasedSection::is_caller(owner)) return false;
  const BiasedSection section(owner);
  LogLevel& level = levels.back();
  if (!section.holds(mutex) || name != level.name) return false;
  for (std::size_t k = 0; k < levels.size(); ++k)
    level.counters[k]->bits = static_cast<std::uint64_t>(levels[k].counter);
  if (!level.try_commit_pending(section)) return false;
  ++level.counter;
  return true;
}

void LogState::stage_aggregates(LogStat& stat, std::size_t level) {
  const auto& [reducers, columns] = stat.above[level];
  if (reducers.empty()) return;
  Array rows = open_rows(*stat.column_at(level + 1), level + 1);
  const auto has_caveat = [](const Reducer& reducer) { return reducer.definition().caveat != nullptr; };
  if (rows.cell().empty() && (has_doubted_ || std::ranges::none_of(reducers, has_caveat))) {
    Sample sample(std::move(rows));
    for (std::size_t r = 0; r < reducers.size(); ++r) columns[r]->stage(reducers[r].definition().reduce(sample));
  } else {
    std::vector<Array> reduced = reduce_rows(stat, rows, reducers);
    for (std::size_t r = 0; r < reducers.size(); ++r) columns[r]->stage(std::move(reduced[r]));
  }
}

std::vector<Array> LogState::reduce_rows(const LogStat& stat, const Array& rows, std::span<const Reducer> reducers) {
  Doubts doubts;
  const auto name = [&](std::size_t /*range*/, std::size_t /*element*/) {
    return fmt::format("'{}' in the log '{}'", stat.name, dir.path());
  };
  const RowRange all{0, rows.rows()};
  std::vector<Array> reduced = reduce_ranges(rows, {&all, 1}, reducers, {{}, has_doubted_ ? nullptr : &doubts, name});
  doubts.report();
  has_doubted_ = has_doubted_ || !doubts.empty();
  return reduced;
}

void LogState::warn_of_collision(const LogStat& stat) {
  if (has_warned.exchange(true)) return;
  print_warning(
      fmt::format("warning: two threads have set '{}' in one row of the log '{}', so its rows lack values or "
                  "mix threads; let each thread add whole rows with Log::end_row",
                  stat.name, dir.path()));
}

void LogState::warn_if_counts_are_lost(const LogStat& stat) const {
  const auto has_open_rows = [](const LogLevel& level) { return level.rows() > level.first_open; };
  if (stat.edges.empty() || std::ranges::none_of(std::span(levels).subspan(stat.level + 1), has_open_rows)) return;
  print_warning(
      fmt::format("warning: the histogram '{}' goes on in the middle of {} {}, so that row lacks its earlier counts",
                  stat.name, levels[stat.level].name, levels[stat.level].counter));
}

void LogState::stage_counters(std::size_t level) {
  for (std::size_t k = 0; k <= level; ++k)
    levels[level].counters[k]->stage(static_cast<std::uint64_t>(levels[k].counter));
}

void LogState::commit_lowest_row() {
  LogLevel& level = levels.back();
  if (level.try_commit()) return;
  transact(*Access::tree(dir), [&](Transaction& txn) {
    level.check(txn);
    level.commit(1);
  });
}

void LogState::end_one(std::size_t index) {
  LogLevel& level = levels[index];
  const bool lowest = index + 1 == levels.size();
  std::optional<DefaultFloats> floats;  // once for all the stats, since it costs as much as a small reduction
  if (!lowest) floats.emplace();
  if (!lowest && std::exchange(levels[index + 1].has_stored_open_rows, false)) warn_of_undeclared(index + 1);
  try {
    stage_counters(index);
    for (const auto& stat : stats) {
      if (stat->level > index) stage_aggregates(*stat, index);
      if (stat->level == index) stage_pending(*stat);
    }
    if (!lowest) {
      LogLevel& below = levels[index + 1];
      std::vector<std::size_t> open = first_open();
      open[index + 1] = below.keep_open_only ? 0 : below.rows();
      transact(*Access::tree(dir), [&](Transaction& txn) {
        level.check(txn);
        if (below.keep_open_only) below.check(txn);
        auto meta = meta_with(open);
        level.commit(1);
        if (below.keep_open_only) truncate(below, 0);
        replace_meta(Access::node(dir), std::move(meta));
      });
      below.first_open = open[index + 1];
    } else {
      commit_lowest_row();
    }
  } catch (...) {
    level.unstage();
    throw;
  }
  for (const auto& stat : stats) {
    if (stat->level != index) continue;
    stat->pending.times_taken.store(stat->pending.times_staged, std::memory_order_relaxed);
    std::ranges::fill(stat->counts, 0);
  }
  ++level.counter;
  for (std::size_t k = index + 1; k < levels.size(); ++k) levels[k].counter = 0;
}

void LogState::end_row(std::span<const StatValue> values) {
  LogLevel& level = levels.back();
  try {
    stage_counters(levels.size() - 1);
    for (const StatValue& value : values) {
      const LogStat& stat = stat_of(value);
      LogColumn& column = *stat.column;
      if (stat.level + 1 != levels.size()) fail(Errc::wrong_shape, "'{}' is not a stat of the lowest level", stat.name);
      if (column.staged != LogColumn::Staged::nothing) fail(Errc::bad_name, "'{}' is given twice", stat.name);
      if (const Array* array = value.array()) {
        doing("set the stat", stat.name,
              [&] { column.stage(as_rows(*array, column.cell, Rows::one).astype(column.dtype)); });
      } else if (const std::string* bytes = value.bytes()) {
        column.stage_bytes(*bytes);
      } else {
        column.stage(value.bits_);
      }
    }
    commit_lowest_row();
  } catch (...) {
    level.unstage();
    throw;
  }
  ++level.counter;
}

bool LogState::try_end_row(std::span<const StatValue> values) noexcept {
  const std::uint16_t owner = mutex.owner();
  if (!BiasedSection::is_caller(owner)) return false;
  const BiasedSection section(owner);
  if (!section.holds(mutex)) return false;
  const auto try_stage = [&, lowest = levels.size() - 1](const StatValue& value) {
    if (value.stat_->log_.get() != this || value.array() != nullptr) return false;
    const LogStat& stat = *stats[value.stat_->index_];
    if (stat.level != lowest || stat.column->staged != LogColumn::Staged::nothing) return false;
    if (const std::string* bytes = value.bytes()) {
      stat.column->stage_bytes(*bytes);
    } else {
      stat.column->stage(value.bits_);
    }
    return true;
  };
  LogLevel& level = levels.back();
  stage_counters(levels.size() - 1);
  if (!std::ranges::all_of(values, try_stage) || !level.try_commit(section)) {
    level.unstage();
    return false;
  }
  ++level.counter;
  return true;
}

void LogState::end_rows(const Row& columns) {
  if (columns.empty()) return;
  LogLevel& level = levels.back();
  const auto stat_named = [&](const Path& name) {
    const auto found = positions_.find(name.string());
    return found != positions_.end() ? stats[found->second].get() : nullptr;
  };
  std::vector<Array> batch;
  for (const auto& [name, array] : columns) {
    const LogStat* stat = stat_named(name);
    const LogColumn* column = name == level.name ? level.counters.back() : stat != nullptr ? stat->column : nullptr;
    if (stat != nullptr && stat->level + 1 != levels.size())
      fail(Errc::wrong_shape, "'{}' is not a stat of the lowest level", name);
    batch.push_back(column != nullptr ? as_rows(array, column->cell, Rows::n).astype(column->dtype) : array);
    if (batch.back().rows() != batch.front().rows()) {
      fail(Errc::wrong_shape, "'{}' is given {} rows, and the columns before it {}", name, batch.back().rows(),
           batch.front().rows());
    }
  }
  const std::size_t rows = batch.front().rows();
  if (rows == 0) return;
  std::vector<LogColumn*> targets;
  for (const auto& [name, array] : columns) {
    if (name != level.name && stat_named(name) == nullptr)
      declare(name.string(), array.dtype(), {.cell = array.cell()});
    targets.push_back(name == level.name ? level.counters.back() : stat_named(name)->column);
  }
  try {
    for (std::size_t k = 0; k < levels.size(); ++k) {
      std::vector<std::int64_t> counts(rows, levels[k].counter);
      if (k + 1 == levels.size()) std::iota(counts.begin(), counts.end(), level.counter);
      level.counters[k]->stage(Array(std::move(counts)));
    }
    for (std::size_t i = 0; i < batch.size(); ++i) targets[i]->stage(batch[i]);
    const std::int64_t last = View<std::int64_t>(level.counters.back()->rows).back();
    transact(*Access::tree(dir), [&](Transaction& txn) {
      level.check(txn);
      level.commit(rows);
    });
    level.counter = last + 1;
  } catch (...) {
    level.unstage();
    throw;
  }
}

void LogState::rewind(const std::vector<std::int64_t>& step) {
  std::vector<std::int64_t> now;
  for (const LogLevel& level : levels) now.push_back(level.counter);
  if (step > now) fail(std::errc::result_out_of_range, "it has only come to step ({})", fmt::join(now, ", "));

  std::vector<std::size_t> kept(levels.size());
  std::vector<std::size_t> open(levels.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    std::vector<View<std::int64_t>> counters;
    for (const LogColumn* counter : levels[i].counters) counters.emplace_back(counter->handle.read());
    // How the first `count` counters of a row compare with the step's.
    const auto compare = [&](std::size_t row, std::size_t count) {
      for (std::size_t k = 0; k < count; ++k) {
        if (counters[k][row] != step[k]) return counters[k][row] < step[k] ? -1 : 1;
      }
      return 0;
    };
    kept[i] = levels[i].rows();
    while (kept[i] > 0 && compare(kept[i] - 1, i + 1) >= 0) --kept[i];
    open[i] = kept[i];
    const std::size_t open_now = levels[i].first_open;
    if (open_now < kept[i] && compare(open_now, i) == 0 && compare(kept[i] - 1, i) == 0) open[i] = open_now;
    while (open[i] > 0 && compare(open[i] - 1, i) == 0) --open[i];
    const bool parent_closed = !std::equal(step.begin(), step.begin() + static_cast<std::ptrdiff_t>(i), now.begin());
    if (levels[i].keep_open_only && parent_closed && step[i] != 0) {
      fail(std::errc::result_out_of_range, "the rows of '{}' at that step were dropped when their {} ended",
           levels[i].name, levels[i - 1].name);
    }
  }
  transact(*Access::tree(dir), [&](Transaction& txn) {
    for (const LogLevel& level : levels) level.check(txn);
    replace_meta(Access::node(dir), meta_with(open));
    for (std::size_t i = 0; i < levels.size(); ++i) truncate(levels[i], kept[i]);
  });
  for (std::size_t i = 0; i < levels.size(); ++i) {
    levels[i].counter = step[i];
    levels[i].first_open = open[i];
  }
  for (const auto& stat : stats) {
    stat->pending.times_taken = stat->pending.times_set.load();
    std::ranges::fill(stat->counts, 0);
    warn_if_counts_are_lost(*stat);
  }
}

}  // namespace datafs::detail

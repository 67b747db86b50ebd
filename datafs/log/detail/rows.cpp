// `LogState`: ending rows.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/text.hpp"
#include "datafs/log/detail/carried.hpp"
#include "datafs/log/detail/state.hpp"

namespace datafs::detail {

void LogStat::stage() {
  if (counts.empty()) return column->stage(pending);
  pending.times_staged = pending.times_set;
  column->stage_bytes({reinterpret_cast<const char*>(counts.data()), column->row_size});
}

void LogStat::stage_counts_in_first_of(std::size_t rows) {
  pending.times_staged = pending.times_set;
  if (column->staged == LogColumn::Staged::nothing) {
    std::vector<std::int64_t> all = counts;
    all.resize(rows * counts.size());
    column->stage(Array(std::move(all)).reshaped({rows, counts.size()}));
  } else if (std::ranges::any_of(counts, [](std::int64_t count) { return count != 0; })) {
    fail(Errc::bad_name, "'{}' is given, but its histogram has counts for these rows too", name);
  }
}

void LogStat::clear_open_row() {
  pending.times_taken.store(pending.times_staged, std::memory_order_relaxed);
  std::ranges::fill(counts, 0);
}

bool LogState::has_open_rows_below(std::size_t level) const {
  return std::ranges::any_of(std::span(levels).subspan(level + 1),
                             [](const LogLevel& below) { return below.rows() > below.first_open; });
}

bool LogState::has_unaccounted(std::size_t level) const {
  if (level + 1 < levels.size() && levels[level + 1].rows() > levels[level + 1].first_open) return true;
  return std::ranges::any_of(stats, [&](const auto& stat) { return stat->level == level && stat->pending.is_set(); });
}

LogPosition LogState::position() const {
  LogPosition here{.step = step()};
  for (std::size_t i = 0; i < levels.size(); ++i) {
    here.rows.push_back(static_cast<std::int64_t>(levels[i].rows()));
    if (has_open_rows_below(i)) ++here.begun;
  }
  return here;
}

void LogState::note_parameters() {
  if (!parameters_->may_be_behind()) return;
  follow_edits();
  parameters_->catch_up(position());
}

void LogState::begin_row(std::int64_t counter) {
  begun_ = levels.back().counter = counter;
  note_parameters();
}

bool LogState::try_begin_row(std::int64_t counter) noexcept {
  const std::uint16_t owner = mutex.owner();
  if (!BiasedSection::is_caller(owner)) return false;
  const BiasedSection section(owner);
  if (!section.holds(mutex) || parameters_->may_be_behind()) return false;
  begun_ = levels.back().counter = counter;
  return true;
}

void LogState::end(std::size_t level) {
  if (level + 1 < levels.size()) follow_edits();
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
  if (!section.holds(mutex) || name != level.name || parameters_->may_be_behind()) return false;
  for (std::size_t k = 0; k < levels.size(); ++k)
    level.counters[k]->bits = static_cast<std::uint64_t>(levels[k].counter);
  if (!level.try_commit_pending(section)) return false;
  ++level.counter;
  return true;
}

void LogState::warn_of_collision(const LogStat& stat) {
  if (has_warned.exchange(true)) return;
  print_warning(
      fmt::format("warning: two threads have set '{}' in one row of the log '{}', so its rows lack values or "
                  "mix threads; let each thread add whole rows with Log::end_row",
                  stat.name, dir.path()));
}

void LogState::stage_counters(std::size_t level) {
  for (std::size_t k = 0; k <= level; ++k)
    levels[level].counters[k]->stage(static_cast<std::uint64_t>(levels[k].counter));
}

void LogState::commit_lowest_rows(std::size_t rows, const Meta& waiting) {
  LogLevel& level = levels.back();
  if (rows == 1 && checkpoints_ == 0 && level.try_commit()) return;
  transact(*Access::tree(dir), [&](Transaction& txn) {
    level.check(txn);
    level.commit(rows);
    store_open_rows(waiting);
  });
}

void LogState::stage_row(std::size_t level) {
  stage_counters(level);
  const bool has_carried_rows = level + 1 < levels.size() && levels[level + 1].has_carried_rows;
  const Meta lacking = has_carried_rows ? dir.meta(levels[level + 1].name)[lacking_key] : Meta();
  for (const auto& stat : stats) {
    const bool is_lacking = has_carried_rows && std::ranges::count(lacking.list(), Meta(stat->name)) != 0;
    if (stat->level > level && !is_lacking) stage_aggregates(*stat, level);
    if (stat->level == level) stat->stage();
  }
}

void LogState::forget_carried(LogLevel& level) const {
  Node* node = Access::node(dir).find(level.name);
  if (!std::exchange(level.has_carried_rows, false) || node == nullptr || !node->meta) return;
  auto meta = std::make_shared<Meta>(*node->meta);
  meta->erase(lacking_key);
  if (level.keep_open_only) meta->erase(carried_key);
  node->meta = std::move(meta);
  node->changed();
}

bool LogState::try_commit_upper_row(std::size_t index, const Meta& waiting) {
  LogLevel& level = levels[index];
  LogLevel& below = levels[index + 1];
  bool is_committed = false;
  transact(*Access::tree(dir), [&](Transaction& txn) {
    level.check(txn);
    if (below.keep_open_only) below.check(txn);
    if (take_first_open()) return;
    std::vector<std::size_t> open = first_open();
    open[index + 1] = below.keep_open_only ? 0 : below.rows();
    auto meta = meta_with(open);
    level.commit(1);
    if (below.keep_open_only) below.truncate(0);
    replace_meta(std::move(meta));
    store_open_rows(waiting);
    below.first_open = open[index + 1];
    if (below.has_carried_rows) forget_carried(below);
    is_committed = true;
  });
  return is_committed;
}

void LogState::end_one(std::size_t index) {
  LogLevel& level = levels[index];
  const bool lowest = index + 1 == levels.size();
  std::optional<DefaultFloats> floats;  // once for all the stats, since it costs as much as a small reduction
  if (!lowest) floats.emplace();
  if (!lowest) add_total_weights();
  const bool has_parameters = lowest && begun_ == level.counter;
  if (parameters_->may_be_behind() && !has_parameters && !has_open_rows_below(index)) note_parameters();
  const Meta waiting = open_rows_after(index);
  try {
    stage_row(index);
    if (lowest) commit_lowest_rows(1, waiting);
    while (!lowest && !try_commit_upper_row(index, waiting)) {
      level.unstage();
      stage_row(index);
    }
  } catch (...) {
    level.unstage();
    throw;
  }
  for (const auto& stat : stats) {
    if (stat->level != index) continue;
    stat->clear_open_row();
    if (!std::exchange(stat->lacks_counts, false)) continue;
    print_warning(
        fmt::format("warning: the histogram '{}' went on in the middle of {} {}, so that row lacks its earlier counts",
                    stat->name, level.name, level.counter));
  }
  ++level.counter;
  begun_.reset();
  for (std::size_t k = index + 1; k < levels.size(); ++k) levels[k].counter = 0;
}

void LogState::end_row(std::span<const StatValue> values) {
  LogLevel& level = levels.back();
  const Meta waiting = open_rows_after(std::nullopt);
  try {
    stage_counters(levels.size() - 1);
    for (const StatValue& value : values) {
      const LogStat& stat = stat_of(value);
      LogColumn& column = *stat.column;
      if (stat.level + 1 != levels.size()) fail(Errc::wrong_shape, "'{}' is not a stat of the lowest level", stat.name);
      if (column.staged != LogColumn::Staged::nothing) fail(Errc::bad_name, "'{}' is given twice", stat.name);
      if (const Array* array = value.array()) {
        doing("set the stat", stat.name, [&] { column.stage(column.rows_of(*array, Rows::one)); });
      } else if (const std::string* bytes = value.bytes()) {
        column.stage_bytes(*bytes);
      } else {
        column.stage(value.bits_);
      }
    }
    for (LogStat* stat : lowest_counts_) stat->stage();
    note_parameters();
    commit_lowest_rows(1, waiting);
    for (LogStat* stat : lowest_counts_) stat->clear_open_row();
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
  if (!section.holds(mutex) || parameters_->may_be_behind() || !lowest_counts_.empty()) return false;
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
    batch.push_back(column != nullptr ? column->rows_of(array, Rows::n) : array);
    if (batch.back().rows() != batch.front().rows()) {
      fail(Errc::wrong_shape, "'{}' is given {} rows, and the columns before it {}", name, batch.back().rows(),
           batch.front().rows());
    }
  }
  const std::size_t rows = batch.front().rows();
  if (rows == 0) return;
  std::vector<LogColumn*> targets;
  for (const auto& [name, array] : columns) {
    if (name != level.name && stat_named(name) == nullptr) {
      declare(name.string(), array.dtype(), {.cell = array.cell()});
      batch[targets.size()] = stat_named(name)->column->rows_of(array, Rows::n);
    }
    targets.push_back(name == level.name ? level.counters.back() : stat_named(name)->column);
  }
  note_parameters();
  const Meta waiting = open_rows_after(std::nullopt);
  try {
    for (std::size_t k = 0; k < levels.size(); ++k) {
      std::vector<std::int64_t> counts(rows, levels[k].counter);
      if (k + 1 == levels.size()) std::iota(counts.begin(), counts.end(), level.counter);
      level.counters[k]->stage(Array(std::move(counts)));
    }
    for (std::size_t i = 0; i < batch.size(); ++i) targets[i]->stage(batch[i]);
    for (LogStat* stat : lowest_counts_) stat->stage_counts_in_first_of(rows);
    const std::int64_t last = View<std::int64_t>(level.counters.back()->rows).back();
    commit_lowest_rows(rows, waiting);
    for (LogStat* stat : lowest_counts_) stat->clear_open_row();
    level.counter = last + 1;
  } catch (...) {
    level.unstage();
    throw;
  }
}

}  // namespace datafs::detail

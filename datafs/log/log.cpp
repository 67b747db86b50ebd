#include "datafs/log/log.hpp"

#include "datafs/log/detail/checkpoint.hpp"
#include "datafs/log/detail/state.hpp"

namespace datafs {

using detail::LogState;

namespace {

// Runs `work` under the log's lock. Errors name `action`, and `name` within the log's directory.
template <class Work>
decltype(auto) locked(LogState& log, std::string_view action, std::string_view name, Work work) {
  const std::lock_guard lock(log.mutex);
  return detail::doing(
      action, [&] { return detail::Access::shown(log.dir, name); }, work);
}

Array last_cell(const Array& column) {
  const std::size_t row = column.rows() - 1;  // of no rows, `Array::no_row`
  return column.take({&row, 1}).reshaped(column.cell());
}

}  // namespace

Log::Log(const Dir& dir, const std::vector<std::string>& levels, const LogOptions& options)
    : state_(detail::doing(
          "open a log in", [&] { return dir.path().string(); },
          [&] { return std::make_shared<LogState>(dir, levels, options); })) {
  detail::note_open_log(state_);
}

detail::StatHandle Log::declare(const Path& name, DType dtype, const StatOptions& options) const {
  return locked(*state_, "declare the stat", name.string(), [&] {
    const std::size_t index = state_->declare(name.string(), dtype, options);
    state_->stats[index]->has_declared_type = true;
    return detail::StatHandle(state_, index, state_->stats[index]->pending);
  });
}

std::optional<AnyStat> Log::find_stat(const Path& name) const {
  return locked(*state_, "find the stat", name.string(), [&]() -> std::optional<AnyStat> {
    const std::optional<std::size_t> index = state_->find(name.string());
    if (!index) return std::nullopt;
    detail::LogStat& stat = *state_->stats[*index];
    if (!stat.counts.empty()) detail::fail(Errc::wrong_type, "it is a histogram");
    return AnyStat({state_, *index, stat.pending}, stat.column->dtype);
  });
}

AnyStat Log::stat_for(const std::string& key, const Array& value, std::string_view level) const {
  return locked(*state_, "set the stat", key, [&] {
    const std::size_t index = state_->stat_for(key, value, level);
    detail::LogStat& stat = *state_->stats[index];
    return AnyStat({state_, index, stat.pending}, stat.column->dtype);
  });
}

void Log::end(std::string_view level) const {
  if (state_->try_end_lowest(level)) [[likely]] {
    return;
  }
  locked(*state_, "end a row of", level, [&] {
    state_->wait_for_disk();
    state_->end(state_->level_index(level));
    state_->favour_caller();
  });
}

void Log::end(std::string_view level, std::span<const StatValue> values) const {
  locked(*state_, "end a row of", level, [&] {
    state_->wait_for_disk();
    const std::size_t index = state_->level_index(level);
    state_->set_all(index, values);
    state_->end(index);
  });
}

void Log::end_row(std::span<const StatValue> values) const {
  if (state_->try_end_row(values)) [[likely]] {
    return;
  }
  locked(*state_, "add a row to", "", [&] {
    state_->wait_for_disk();
    state_->end_row(values);
    state_->favour_caller();
  });
}

void Log::end_rows(const Row& columns) const {
  locked(*state_, "add rows to", "", [&] {
    state_->wait_for_disk();
    state_->end_rows(columns);
  });
}

std::int64_t Log::counter(std::string_view level) const {
  return locked(*state_, "read the counter", level,
                [&] { return +state_->levels[state_->level_index(level)].counter; });
}

void Log::set_counter(std::string_view level, std::int64_t value) const {
  locked(*state_, "set the counter", level, [&] { state_->levels[state_->level_index(level)].counter = value; });
}

void Log::begin_row(std::int64_t counter) const {
  if (state_->try_begin_row(counter)) [[likely]] {
    return;
  }
  locked(*state_, "begin a row of", "", [&] { state_->begin_row(counter); });
}

std::vector<std::int64_t> Log::step() const {
  const std::lock_guard lock(state_->mutex);
  return state_->step();
}

void Log::rewind(std::vector<std::int64_t> step) const {
  locked(*state_, "rewind", "", [&] {
    const std::size_t levels = state_->levels.size();
    if (step.empty()) detail::fail(std::errc::invalid_argument, "the step has no counters");
    if (step.size() > levels) detail::fail(Errc::wrong_shape, "it has {} levels, not {}", levels, step.size());
    step.resize(levels);
    state_->rewind(step);
  });
}

Array Log::latest(std::string_view level, const Path& column) const {
  return last_cell(state_->dir.read(Path(level) / column));
}

detail::Pending detail::StatHandle::unbound;

LogState& detail::StatHandle::log() const {
  if (!log_) throw Error(make_error_code(std::errc::bad_file_descriptor), "use", "", "the stat is bound to no log");
  return *log_;
}

void detail::StatHandle::set(const Array& value) const {
  const std::lock_guard lock(log().mutex);
  LogStat& stat = *log_->stats[index_];
  log_->set(stat, stat.row_of(value));
}

void detail::StatHandle::set_bytes(std::string_view bytes) const {
  if (log_->try_set_bytes(*pending_, bytes)) [[likely]] {
    return;
  }
  const std::lock_guard lock(log_->mutex);
  log_->set_bytes(*log_->stats[index_], bytes);
  pending_->mark_failures_in_buffer();
}

void detail::StatHandle::take_over() const {
  if (!pending_->take_over() || log_->has_warned) return;
  const std::lock_guard log_lock(log_->mutex);
  log_->warn_of_collision(*log_->stats[index_]);
}

std::string detail::StatHandle::path() const {
  const std::lock_guard lock(log().mutex);
  return Access::shown(log_->dir, log_->stats[index_]->name);
}

Shape detail::StatHandle::cell() const {
  const std::lock_guard lock(log().mutex);
  return log_->stats[index_]->column->cell;
}

std::string detail::StatHandle::level() const {
  const std::lock_guard lock(log().mutex);
  return log_->levels[log_->stats[index_]->level].name;
}

double detail::StatHandle::latest(std::string_view level, std::string_view aggregate) const {
  return locked(log(), "read the latest row of", level, [&] {
    const LogStat& stat = *log_->stats[index_];
    const std::size_t at = log_->level_index(level);
    const LogColumn* column = aggregate.empty() ? stat.column_at(at) : nullptr;
    if (at < stat.level) {
      const auto named = std::ranges::find(stat.above[at], aggregate, &LevelAggregate::name);
      if (named != stat.above[at].end()) column = named->column;
    }
    if (column == nullptr) fail(std::errc::no_such_file_or_directory, "it has no '{}'", Path(stat.name) / aggregate);
    return last_cell(column->handle.read()).as<double>();
  });
}

double detail::StatHandle::so_far(std::string_view level, const Reducer& reducer) const {
  return locked(log(), "reduce the open row of", level, [&] {
    const LogStat& stat = *log_->stats[index_];
    const std::size_t below = log_->level_index(level) + 1;
    const LogColumn* column = stat.column_at(below);
    if (column == nullptr) fail(std::errc::no_such_file_or_directory, "'{}' has no rows below it", stat.name);
    return log_->so_far(stat, below, reducer).reshaped(column->cell).as<double>();
  });
}

}  // namespace datafs

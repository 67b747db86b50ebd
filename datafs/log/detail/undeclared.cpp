// `LogState`: stats that nobody declares, whose names and types follow from the keys and values that come.
#include "datafs/base/text.hpp"
#include "datafs/log/detail/state.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/widening.hpp"

namespace datafs::detail {
namespace {

bool is_about_the_name(const Error& error) {
  return error.code() == Errc::bad_name || error.code() == std::errc::not_a_directory ||
         error.code() == std::errc::is_a_directory;
}

std::optional<Array> waiting_row(LogStat& stat) {
  LogColumn& column = *stat.column;
  column.stage(stat.pending);
  column.stage_as_rows();
  std::optional<Array> row;
  if (column.staged != LogColumn::Staged::nothing) row = Builder(column.rows).pin();
  column.unstage();
  return row;
}

}  // namespace

std::size_t LogState::position_of_key(const std::string& key, const Array& value, std::string_view level) {
  const std::string legal = legal_name(key), spare = legal != key ? legal : key + "~1";
  if (!positions_.contains(key) && positions_.contains(spare)) return positions_.at(spare);
  StatOptions options{.level = std::string(level), .cell = value.shape()};
  try {
    const std::optional<std::size_t> known = find(key);
    return known ? *known : declare(key, value.dtype(), options);
  } catch (const Error& error) {
    if (!is_about_the_name(error) || !is_utf8(key)) throw;
  }
  options.meta = {{std::string(original_name_key), key}};
  return declare(spare, value.dtype(), options);
}

std::size_t LogState::stat_for(const std::string& key, const Array& value, std::string_view level) {
  const std::size_t position = position_of_key(key, value, level);
  LogStat& stat = *stats[position];
  if (!stat.counts.empty()) fail(Errc::wrong_type, "it is a histogram");
  const Array row = as_rows(value, stat.column->cell, Rows::one);
  const DType dtype = stat.has_declared_type ? stat.column->dtype : type_to_hold(stat.column->dtype, row);
  if (dtype != stat.column->dtype) widen(stat, dtype);
  static_cast<void>(row.astype(dtype));  // which throws if it cannot hold it
  return position;
}

// The stat's columns at all levels change in one commit.
void LogState::widen(LogStat& stat, DType dtype) {
  struct Change {
    std::size_t level;
    LogColumn* column;
    Path path;
  };
  std::vector<Change> changes;
  Pinned wider;
  const auto change = [&](std::size_t level, LogColumn& column, const Path& name, DType type) {
    const Path path = Path(levels[level].name) / name;
    *node_made_at(wider, path) = widened(dir.pin(path), type);
    changes.push_back({level, &column, path});
  };
  change(stat.level, *stat.column, stat.name, dtype);
  DType below = dtype;
  for (std::size_t i = stat.level; i-- > 0 && !stat.above[i].empty();) {
    const auto type_of = [&](const LevelAggregate& aggregate) {
      const std::optional<Reducer> reducer = aggregate.reducer ? aggregate.reducer : reducer_named(aggregate.name);
      return (reducer ? reducer->result_type(below) : std::nullopt).value_or(aggregate.column->dtype);
    };
    for (const LevelAggregate& aggregate : stat.above[i]) {
      if (type_of(aggregate) != aggregate.column->dtype)
        change(i, *aggregate.column, Path(stat.name) / aggregate.name, type_of(aggregate));
    }
    below = type_of(stat.above[i].front());
  }
  const std::optional<Array> waiting = waiting_row(stat);
  std::vector<Handle> narrow;  // so that they are freed under no lock
  narrow.reserve(changes.size());
  for (const Change& one : changes) narrow.push_back(one.column->handle);
  dir.put({}, std::move(wider), CopyOptions::overwrite_existing);
  transact(*Access::tree(dir), [&](Transaction& txn) {
    for (const Change& one : changes)
      levels[one.level].replace(*one.column, txn.handle(txn.value(Access::node(dir), one.path.string())));
  });
  stat.take_type_of_column();
  if (waiting) set(stat, stat.row_of(waiting->reshaped(stat.column->cell)));
}

}  // namespace datafs::detail

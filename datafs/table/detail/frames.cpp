#include "datafs/table/detail/frames.hpp"

#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/parts.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {

std::string frames_of(const Pinned& value) { return value.meta()[per_frame_key].as<std::string>(); }

// The value is a key too, since a merged table may have lost what told its files apart.
Array once_per_frame(const Table& table, const std::string& column, Names keys) {
  keys = union_of(std::move(keys), {source_column, column});
  std::erase_if(keys, [&](const std::string& key) { return !table.contains(key); });
  std::vector<std::size_t> rows(table.rows(), Array::no_row);
  for (const std::size_t first : find_groups(table, keys).first_rows) rows[first] = first;
  return table.column(column).take(rows);
}

bool is_of_frames(const Table& table, const std::string& column) {
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Pinned& value = table.source(c);
    if (is_per_frame(value) && (value.name == column || (!column.empty() && frames_of(value) == column))) return true;
  }
  return false;
}

std::optional<Names> columns_of_frames(const Table& table, const Names& columns) {
  std::optional<Names> frames;
  for (const std::string& name : columns) {
    if (!table.contains(name)) continue;
    const Pinned& value = table.source(table.position(name));
    if (is_per_frame(value) && (frames_of(value).empty() || table.contains(frames_of(value))))
      frames = union_of(frames.value_or(Names()), {frames_of(value)});
  }
  return frames;
}

Table with_frames_counted_once(Table table, const Names& columns, const Names& keys) {
  const std::optional<Names> frames = columns_of_frames(table, columns);
  if (!frames) return table;
  const Names all_keys = union_of(union_of(keys, *frames), run_keys(table, run_columns(table)).runs);
  for (const std::string& name : columns) {
    if (!is_among(all_keys, name) && table.contains(name) && is_per_frame(table.source(table.position(name))))
      table = table.with_column(name, once_per_frame(table, name, all_keys));
  }
  return table;
}

Table frames_as_rows(const Table& table, const Names& columns) {
  const std::optional<Names> frames = columns_of_frames(table, columns);
  if (!frames) return table;
  const Names runs = run_keys(table, run_columns(table)).runs;
  const auto is_whole = [&](const std::string& name) { return is_of_frames(table, name) || is_among(runs, name); };
  if (!std::ranges::all_of(columns, is_whole)) return table;
  return table.take(find_groups(table, union_of(union_of(runs, *frames), columns)).first_rows);
}

}  // namespace datafs::detail

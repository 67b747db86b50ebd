#include "datafs/query/detail/frames.hpp"

#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/keys.hpp"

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

}  // namespace datafs::detail

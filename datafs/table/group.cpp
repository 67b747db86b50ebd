#include "datafs/table/group.hpp"

#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/stats/detail/sample.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs {
namespace {

std::vector<std::size_t> columns_to_reduce(const Table& table, const GroupOptions& options) {
  if (!options.columns.empty()) return detail::select_columns(table.names(), options.columns);
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < table.columns(); ++i) {
    const DType dtype = table.source(i).outline().dtype;
    const bool applies =
        std::ranges::all_of(options.reducers, [&](const Reducer& r) { return r.result_type(dtype).has_value(); });
    if (applies && std::ranges::find(options.by, table.source(i).name) == options.by.end()) positions.push_back(i);
  }
  return positions;
}

std::vector<Array> reduce_whole(const Table& table, std::size_t column, std::span<const Reducer> reducers) {
  return detail::doing("reduce the column", table.source(column).name, [&] {
    const Array values = table.observations(column);
    const RowRange all{0, values.rows()};
    return detail::reduce_ranges(values, {&all, 1}, reducers);
  });
}

// Reduces columns by group. It puts the rows in group order only if a reducer needs that and they are not so already.
class GroupReducer {
 public:
  explicit GroupReducer(const detail::Groups& groups) : groups_(groups) {
    if (!groups.is_sorted()) return;
    const auto& first = groups.first_rows;
    grouped_.emplace();
    for (std::size_t g = 0; g < first.size(); ++g) {
      grouped_->ranges.push_back({first[g], g + 1 < first.size() ? first[g + 1] : groups.rows});
    }
  }

  std::vector<Array> reduce(const Array& column, std::span<const Reducer> reducers) {
    if (!grouped_ || !grouped_->rows.empty()) {
      auto reduced = detail::reduce_scattered(column, groups_.of_rows, groups_.first_rows.size(), reducers);
      if (reduced) return std::move(*reduced);
    }
    if (!grouped_) grouped_ = detail::order_by_group(groups_);
    return detail::reduce_ranges(grouped_->rows.empty() ? column : column.take(grouped_->rows), grouped_->ranges,
                                 reducers);
  }

 private:
  const detail::Groups& groups_;
  std::optional<detail::GroupedRows> grouped_;
};

}  // namespace

Table group(const Table& table, const GroupOptions& options) {
  const detail::DefaultFloats floats;
  const detail::Groups groups = options.by.empty() ? detail::Groups() : detail::find_groups(table, options.by);
  std::vector<Pinned> values;
  for (const std::string& key : options.by) {
    values.push_back(Pinned::value(key, table.column(key).take(groups.first_rows)));
    values.back().shared_meta = table.source(table.position(key)).shared_meta;
  }
  GroupReducer by_group(groups);
  for (const std::size_t column : columns_to_reduce(table, options)) {
    const std::string& name = table.source(column).name;
    const std::vector<Array> reduced =
        options.by.empty() ? reduce_whole(table, column, options.reducers)
                           : detail::doing("reduce the column", name,
                                           [&] { return by_group.reduce(table.column(column), options.reducers); });
    for (std::size_t r = 0; r < reduced.size(); ++r)
      values.push_back(Pinned::value(name + '/' + options.reducers[r].name(), reduced[r]));
  }
  return Table::of_values(std::move(values));
}

const std::vector<Reducer>& describe_reducers() {
  static const std::vector<Reducer> reducers = {"count", "mean", "sd", "sem", "min", "median", "max"};
  return reducers;
}

Table describe(const Table& table, const std::vector<Reducer>& reducers, const std::vector<std::string>& columns) {
  const detail::DefaultFloats floats;
  detail::Builder names(DType::string);
  std::vector<std::vector<Array>> parts(reducers.size());
  for (const std::size_t column : columns_to_reduce(table, {{}, reducers, columns})) {
    const std::vector<Array> reduced = reduce_whole(table, column, reducers);
    for (std::size_t r = 0; r < reduced.size(); ++r) parts[r].push_back(reduced[r].reshaped({reduced[r].size()}));
    for (std::size_t i = 0; !reduced.empty() && i < reduced.front().size(); ++i) {
      names.push_text(element_name(table.source(column).name, reduced.front().cell(), i));
    }
  }
  Row described = {{"name", names.pin()}};
  for (std::size_t r = 0; r < reducers.size(); ++r)
    described.emplace_back(reducers[r].name(), detail::concatenate(parts[r]));
  return Table(described);
}

void aggregate(const Dir& from, const Dir& to, const GroupOptions& options) {
  to.put({}, group(table(from), options).to_directory(), CopyOptions::overwrite_existing);
}

}  // namespace datafs

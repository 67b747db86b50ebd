#include "datafs/table/group.hpp"

#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/stats/detail/sample.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/grouping.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs {

using namespace detail;

namespace {

// Reduces columns by group. It puts the rows in order only if a reducer needs that and they are not so already.
class GroupReducer {
 public:
  GroupReducer(const Table& table, const GroupOptions& options, Warnings& doubts)
      : table_(table), options_(options), doubts_(doubts), groups_(find_groups(table, options.by)) {
    for (const std::string& name : options.runs) {
      if (!is_source_name(name)) table.position(name);
    }
    if (any_is_of_runs(options.reducers)) run_keys_ = run_columns(table, options.runs);
    is_sorted_ = groups_.is_sorted();
  }

  const std::vector<std::size_t>& first_rows() const { return groups_.first_rows; }

  /// For each reducer, a row for each group.
  std::vector<Array> reduce(std::size_t column) {
    const std::string& name = table_.source(column).name;
    return doing("reduce the column", name, [&] {
      const bool is_whole =
          options_.by.empty() && (run_keys_.empty() || table_.rows() == 0 || table_.is_constant(column));
      const Array values = is_whole ? table_.observations(column) : table_.column(column);
      ReduceContext context{.doubts = &doubts_};
      context.name = [&](std::size_t group, std::size_t element) {
        return place(element_name(name, values.cell(), element), group);
      };
      if (is_whole) {
        const RowRange all{0, values.rows()};
        return reduce_ranges(values, {&all, 1}, options_.reducers, context);
      }
      if (!is_sorted_) {
        auto reduced = reduce_scattered(values, groups_.of_rows, groups_.first_rows.size(), options_.reducers);
        if (reduced) return std::move(*reduced);
        if (const auto dealt = run_keys_.empty() ? deal_by_group(values, groups_) : std::nullopt)
          return reduce_ranges(dealt->numbers, dealt->ranges, options_.reducers, context);
      }
      if (!order_) order_ = order_by_run(table_, groups_, run_keys_);
      if (!run_keys_.empty()) context.run_starts = order_->run_starts;
      return reduce_ranges(order_->arranged(values), order_->groups.ranges, options_.reducers, context);
    });
  }

 private:
  std::string place(const std::string& column, std::size_t group) const {
    if (options_.by.empty()) return fmt::format("'{}'", column);
    return fmt::format("'{}' at {}", column, keys_text(table_, options_.by, groups_.first_rows[group]));
  }

  const Table& table_;
  const GroupOptions& options_;
  Warnings& doubts_;
  Groups groups_;
  bool is_sorted_ = false;
  std::vector<std::string> run_keys_;
  std::optional<RunOrder> order_;
};

}  // namespace

std::vector<std::size_t> detail::columns_to_reduce(const Table& table, const GroupOptions& options) {
  if (!options.columns.empty()) return select_columns(table.names(), options.columns);
  const Selector keys(options.by);
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < table.columns(); ++i) {
    const DType dtype = table.source(i).outline().dtype;
    const bool applies =
        std::ranges::all_of(options.reducers, [&](const Reducer& r) { return r.result_type(dtype).has_value(); });
    if (applies && !keys.names(table.source(i).name)) positions.push_back(i);
  }
  return positions;
}

bool detail::any_is_of_runs(std::span<const Reducer> reducers) {
  return std::ranges::any_of(reducers, [](const Reducer& reducer) { return reducer.definition().of_runs; });
}

Table detail::group_with_doubts(const Table& table, const GroupOptions& options, Warnings& doubts) {
  const DefaultFloats floats;
  GroupReducer by_group(table, options, doubts);
  std::vector<Pinned> values;
  const Table firsts = options.by.empty() ? Table() : table.take(by_group.first_rows());
  for (const std::string& key : options.by) {
    values.push_back(Pinned::value(key, firsts.column(key)));
    values.back().shared_meta = table.source(table.position(key)).shared_meta;
  }
  for (const std::size_t column : columns_to_reduce(table, options)) {
    const std::vector<Array> reduced = by_group.reduce(column);
    for (std::size_t r = 0; r < reduced.size(); ++r)
      values.push_back(Pinned::value(table.source(column).name + '/' + options.reducers[r].name(), reduced[r]));
  }
  return Table::of_values(std::move(values));
}

Table detail::describe_with_doubts(const Table& table, const GroupOptions& options, Warnings& doubts) {
  const DefaultFloats floats;
  GroupOptions whole = options;
  whole.by.clear();
  GroupReducer reducer(table, whole, doubts);
  Builder names(DType::string);
  std::vector<std::vector<Array>> parts(whole.reducers.size());
  for (const std::size_t column : columns_to_reduce(table, whole)) {
    const std::vector<Array> reduced = reducer.reduce(column);
    for (std::size_t r = 0; r < reduced.size(); ++r) parts[r].push_back(reduced[r].reshaped({reduced[r].size()}));
    for (std::size_t i = 0; !reduced.empty() && i < reduced.front().size(); ++i) {
      names.push_text(element_name(table.source(column).name, reduced.front().cell(), i));
    }
  }
  Row described = {{"name", names.pin()}};
  for (std::size_t r = 0; r < parts.size(); ++r)
    described.emplace_back(whole.reducers[r].name(), concatenate(parts[r]));
  return Table(described);
}

Table group(const Table& table, const GroupOptions& options) {
  Warnings doubts;
  Table grouped = group_with_doubts(table, options, doubts);
  doubts.report(options.warn);
  return grouped;
}

const std::vector<Reducer>& describe_reducers() {
  static const std::vector<Reducer> reducers = {"count", "mean", "sd", "sem", "min", "median", "max"};
  return reducers;
}

Table describe(const Table& table, const std::vector<Reducer>& reducers, const std::vector<std::string>& columns) {
  Warnings doubts;
  Table described = describe_with_doubts(table, {{}, reducers, columns}, doubts);
  doubts.report();
  return described;
}

void aggregate(const Dir& from, const Dir& to, const GroupOptions& options) {
  to.put({}, group(table(from), options).to_directory(), CopyOptions::overwrite_existing);
}

}  // namespace datafs

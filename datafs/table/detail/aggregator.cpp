#include "datafs/table/detail/aggregator.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {
namespace {

// If the first rows' keys keep rising, as steps do, grouping the batch by itself would gain nothing.
bool keep_rising(std::span<const Array> keys, std::size_t rows) {
  constexpr std::size_t looked_at = 32;
  if (rows < looked_at) return false;
  for (std::size_t row = 1; row < looked_at; ++row) {
    const auto differs = [&](const Array& key) { return !key.is_scalar() && key.item(row) != key.item(row - 1); };
    const auto key = std::ranges::find_if(keys, differs);
    if (key == keys.end() || !is_real(key->dtype())) return false;
    const View<double> pair(key->slice(row - 1, row + 1).astype(DType::float64));
    if (!(pair[0] < pair[1])) return false;
  }
  return true;
}

std::vector<std::uint32_t> expanded(std::span<const Stretch> stretches, std::size_t first) {
  std::vector<std::uint32_t> all;
  for (const Stretch& stretch : stretches) {
    all.resize(all.size() + stretch.size);
    std::iota(all.end() - stretch.size, all.end(), static_cast<std::uint32_t>(first + stretch.group));
  }
  return all;
}

// Those that the names ask for, where there are any.
std::vector<std::size_t> select_present(const std::vector<std::string>& all, std::vector<std::string> wanted) {
  const ColumnFinder finder(all);
  std::erase_if(wanted, [&](const std::string& name) { return finder.find(name).empty(); });
  return select_columns(all, wanted);
}

Aggregated aggregate_batches(const Table& table, const GroupOptions& options, const std::vector<std::string>& runs,
                             Warnings& warnings) {
  Aggregator aggregator(options, true);
  for_each_batch(table, [&](const Table& batch, bool is_first) -> Consume {
    return [&, partial = aggregator.prepare(batch, runs, is_first)] {
      aggregator.merge(partial);
      return true;
    };
  });
  return aggregator.results(warnings);
}

// Each has its own rows, and is let go of before the next is read.
Aggregated aggregate_each_column(const Table& table, const GroupOptions& options, Warnings& warnings) {
  const std::vector<std::string> names = table.names();
  Aggregated all;
  for (const std::size_t c : select_columns(names, options.columns.empty() ? names : options.columns)) {
    const Pinned own = table.is_picked(c) ? Pinned::value(names[c], table.column(c)) : table.source(c);
    GroupOptions of_one{.reducers = options.reducers};
    if (!options.columns.empty()) of_one.columns = {names[c]};
    std::ranges::move(aggregate_batches(Table::of_values({own}), of_one, {}, warnings).columns,
                      std::back_inserter(all.columns));
  }
  return all;
}

}  // namespace

bool any_is_of_runs(std::span<const Reducer> reducers) {
  return std::ranges::any_of(reducers, [](const Reducer& reducer) { return reducer.definition().of_runs; });
}

Aggregator::Aggregator(GroupOptions options, bool in_place)
    : options_(std::move(options)),
      in_place_(in_place),
      tells_runs_apart_(any_is_of_runs(options_.reducers)),
      keys_meta_(options_.by.size()) {}

std::vector<std::size_t> Aggregator::columns_in(const Table& batch, std::vector<std::string>& unsuited) const {
  if (!options_.columns.empty()) return select_present(batch.names(), options_.columns);
  std::vector<std::size_t> positions;
  for (std::size_t c = 0; c < batch.columns(); ++c) {
    const Pinned& column = batch.source(c);
    if (std::ranges::count(options_.by, column.name) != 0) continue;
    if (is_source_name(column.name) && batch.is_constant(c)) continue;
    const auto applies = [dtype = column.outline().dtype](const Reducer& it) {
      return it.result_type(dtype).has_value();
    };
    if (std::ranges::all_of(options_.reducers, applies)) {
      positions.push_back(c);
    } else {
      unsuited.push_back(column.name);
    }
  }
  return positions;
}

Aggregator::Partial Aggregator::prepare(const Table& batch, const std::vector<std::string>& runs, bool starts_path) {
  Partial partial{.starts_path = starts_path};
  for (const std::string& key : options_.by) {
    const bool is_here = batch.contains(key);
    partial.keys.push_back(is_here ? key_columns(batch, {key}).front()
                                   : Array(std::numeric_limits<float>::quiet_NaN()));
    partial.keys_meta.push_back(is_here ? batch.source(batch.position(key)).shared_meta : nullptr);
  }
  if (tells_runs_apart_) std::ranges::move(key_columns(batch, runs), std::back_inserter(partial.keys));
  const bool takes_own_rows = partial.keys.empty();
  if (keep_rising(partial.keys, batch.rows())) {
    partial.groups = {.count = batch.rows(), .is_each_row = true};
  } else {
    Groups found = find_groups(partial.keys, batch.rows());
    for (Array& key : partial.keys) key = key.is_scalar() ? key : key.take(found.first_rows);
    partial.groups = {.count = takes_own_rows ? 1 : found.first_rows.size(), .of_row = std::move(found.of_row)};
  }
  for (const std::size_t c : columns_in(batch, partial.unsuited)) {
    const Pinned& source = batch.source(c);
    const bool has_own_rows = takes_own_rows && !batch.is_picked(c);
    if (has_own_rows && batch.is_constant(c) && !starts_path) continue;
    const auto read = [&] { return has_own_rows ? batch.observations(c) : batch.column(c); };
    const auto keep = [&] {
      if (in_place_ && !source.source) return piece_in_memory(read());
      return has_own_rows && source.outline().shape != Shape{batch.rows()} ? spool_.keep(read())
                                                                           : spool_.keep(batch, c);
    };
    partial.columns.push_back(doing("reduce the column", source.name, [&] {
      return Aggregate::prepare(source, options_.reducers, partial.groups, read, keep);
    }));
  }
  if (std::ranges::any_of(partial.columns, [](const auto& it) { return it.held != nullptr; }) &&
      partial.groups.count > 1 && !partial.groups.is_each_row)
    partial.held_groups = spool_.keep(partial.groups.of_row);
  return partial;
}

HeldBatch Aggregator::place_in_series(const Partial& partial, const std::vector<Stretch>& in_groups) {
  std::vector<std::uint32_t> series = expanded(in_groups, 0);
  if (tells_runs_apart_) {
    const std::vector<std::uint32_t> groups = std::move(series);
    series = expanded(series_of_path_.stretches_of(partial.keys, partial.groups.count), series_before_path_);
    group_of_series_.resize(series_before_path_ + series_of_path_.size());
    for (std::size_t i = 0; i < series.size(); ++i) group_of_series_[series[i]] = groups[i];
  }
  if (series.size() == 1) return {.only_series = series.front()};
  return {spool_.keep(std::move(series)), partial.held_groups};
}

void Aggregator::merge(const Partial& partial) {
  if (partial.starts_path && tells_runs_apart_) series_before_path_ += std::exchange(series_of_path_, {}).size();
  const std::vector<Stretch> stretches =
      groups_.stretches_of(std::span(partial.keys).first(options_.by.size()), partial.groups.count);
  for (std::size_t k = 0; k < keys_meta_.size(); ++k) {
    if (!keys_meta_[k]) keys_meta_[k] = partial.keys_meta[k];
  }
  unsuited_.insert(partial.unsuited.begin(), partial.unsuited.end());
  Placement placement{partial.groups, stretches, groups_.size()};
  if (std::ranges::any_of(partial.columns, [](const auto& column) { return column.held != nullptr; }))
    placement.held = place_in_series(partial, stretches);
  for (const Aggregate::Partial& column : partial.columns) {
    const auto [position, is_new] = positions_.try_emplace(column.name, columns_.size());
    if (is_new) columns_.emplace_back(column, options_.reducers);
    doing("reduce the column", column.name, [&, at = position->second] { columns_[at].merge(column, placement); });
  }
}

std::vector<Aggregate*> Aggregator::columns_in_order(Warnings& warnings, std::size_t prefix) {
  std::vector<std::string> names;
  for (const Aggregate& column : columns_) {
    if (!unsuited_.contains(column.name())) {
      names.push_back(column.name());
    } else {
      warnings.add(fmt::format("'{}' is left out: it is not real numbers in every path, but text or complex in some",
                               column.name().substr(prefix)));
    }
  }
  std::vector<Aggregate*> ordered;
  std::vector<std::size_t> positions(names.size());
  std::iota(positions.begin(), positions.end(), 0);
  for (const std::size_t i : options_.columns.empty() ? positions : select_present(names, options_.columns))
    ordered.push_back(&columns_[positions_.at(names[i])]);
  return ordered;
}

Aggregated Aggregator::results(Warnings& warnings, std::size_t prefix) {
  const DefaultFloats floats;
  Aggregated all{.unsuited = {unsuited_.begin(), unsuited_.end()}};
  for (std::size_t k = 0; k < options_.by.size(); ++k)
    all.keys.emplace_back(Pinned::value(options_.by[k], groups_.key(k))).shared_meta = keys_meta_[k];
  const std::size_t groups = options_.by.empty() ? 1 : groups_.size();
  for (Aggregate* column : columns_in_order(warnings, prefix)) {
    const std::string own_name = column->name().substr(prefix);
    const auto place = [&](std::size_t group, std::size_t element) {
      const std::string name = fmt::format("'{}'", element_name(own_name, column->cell(), element));
      return all.keys.empty() ? name : name + " at " + keys_text(Table::of_values(all.keys), options_.by, group);
    };
    all.columns.push_back({own_name, column->meta(), doing("reduce the column", own_name, [&] {
                             return column->finish(groups, group_of_series_, {.warnings = &warnings, .name = place});
                           })});
  }
  return all;
}

Table Aggregated::wide(std::span<const Reducer> reducers) const {
  std::vector<Pinned> values = keys;
  for (const Column& column : columns) {
    for (std::size_t r = 0; r < reducers.size(); ++r)
      values.push_back(Pinned::value(column.name + '/' + reducers[r].name(), column.results[r]));
  }
  return Table::of_values(std::move(values));
}

Table Aggregated::tall(std::span<const Reducer> reducers) const {
  Builder names(DType::string);
  std::vector<std::vector<Array>> parts(reducers.size());
  for (const auto& [name, meta, results] : columns) {
    for (std::size_t r = 0; r < results.size(); ++r) parts[r].push_back(results[r].reshaped({results[r].size()}));
    for (std::size_t i = 0; !results.empty() && i < results.front().size(); ++i)
      names.push_text(element_name(name, results.front().cell(), i));
  }
  Row described = {{"name", names.pin()}};
  for (std::size_t r = 0; r < parts.size(); ++r) described.emplace_back(reducers[r].name(), concatenate(parts[r]));
  return Table(described);
}

Aggregated aggregate_table(const Table& table, const GroupOptions& options, Warnings& warnings) {
  const DefaultFloats floats;
  for (const std::string& name : options.runs) {
    if (!is_source_name(name)) table.position(name);
  }
  const std::vector<std::string> runs =
      any_is_of_runs(options.reducers) ? run_columns(table, {.runs = options.runs}) : std::vector<std::string>();
  if (options.by.empty() && runs.empty()) return aggregate_each_column(table, options, warnings);
  std::vector<std::string> used = options.columns.empty() ? table.names() : options.columns;
  used.insert(used.end(), options.by.begin(), options.by.end());
  used.insert(used.end(), runs.begin(), runs.end());
  for (const std::string& key : options.by) table.position(key);
  return aggregate_batches(table.select(used), options, runs, warnings);
}

}  // namespace datafs::detail

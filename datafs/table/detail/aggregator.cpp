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

Piece equal_weights(std::size_t rows) { return piece_in_memory(repeated(1.0, rows)); }

// Those that the names ask for, where there are any.
std::vector<std::size_t> select_present(const std::vector<std::string>& all, std::vector<std::string> wanted) {
  const ColumnFinder finder(all);
  std::erase_if(wanted, [&](const std::string& name) { return finder.find(name).empty(); });
  return select_columns(all, wanted);
}

bool has_innermost_index(const Names& keys, const Table& batch) {
  const Schema schema = batch.schema();
  return !schema.index.empty() && (is_among(keys, schema.index.back()) || is_among(keys, schema.x));
}

bool has_column_of_parts(const Table& table) {
  for (std::size_t c = 0; c < table.columns(); ++c) {
    if (tells_parts_apart(table.source(c))) return true;
  }
  return false;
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

bool any_studies_series(std::span<const Reducer> reducers) {
  return std::ranges::any_of(reducers, [](const Reducer& it) { return it.definition().of_runs && !is_err(it); });
}

Aggregator::Aggregator(GroupOptions options, bool in_place)
    : options_(std::move(options)),
      in_place_(in_place),
      tells_runs_apart_(any_is_of_runs(options_.reducers)),
      keys_meta_(options_.by.size()) {}

std::vector<std::size_t> Aggregator::columns_in(const Table& batch, std::vector<std::string>& unsuited) const {
  std::vector<std::size_t> positions;
  if (!options_.columns.empty()) {
    positions = select_present(batch.names(), options_.columns);
    std::erase_if(positions, [&](std::size_t c) { return is_step_mark(batch.source(c).name); });
    return positions;
  }
  for (std::size_t c = 0; c < batch.columns(); ++c) {
    const Pinned& column = batch.source(c);
    if (std::ranges::count(options_.by, column.name) != 0) continue;
    if (column.name == calculated_weight || column.name == calculated_run || is_step_mark(column.name)) continue;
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

Aggregator::Partial Aggregator::prepare(const Table& batch, const std::vector<std::string>& runs, bool starts_path,
                                        bool has_whole_index) {
  const RunKeys keys = tells_runs_apart_ ? run_keys(batch, runs, union_of(options_.by, options_.runs)) : RunKeys();
  return prepare_runs(batch, keys, starts_path, has_whole_index);
}

Aggregator::Partial Aggregator::prepare_runs(const Table& batch, const RunKeys& runs, bool starts_path,
                                             bool has_whole_index) {
  Partial partial{.rows = batch.rows(), .starts_path = starts_path};
  const bool has_parts = tells_runs_apart_ && runs.has_parts();
  if (has_parts) partial.steps.emplace(batch, runs);
  for (const std::string& key : options_.by) {
    const bool is_here = batch.contains(key);
    partial.keys.push_back(is_here ? key_columns(batch, {key}).front()
                                   : Array(std::numeric_limits<float>::quiet_NaN()));
    partial.keys_meta.push_back(is_here ? batch.source(batch.position(key)).shared_meta : nullptr);
  }
  if (tells_runs_apart_) std::ranges::move(key_columns(batch, runs.runs), std::back_inserter(partial.keys));
  const bool takes_own_rows = partial.keys.empty();
  const bool has_marks = has_step_marks(batch);
  const bool groups_are_steps = has_marks && !options_.by.empty() && has_innermost_index(options_.by, batch);
  if (!has_marks && keep_rising(partial.keys, batch.rows())) {
    partial.groups = {.count = batch.rows(), .is_each_row = true};
    partial.rows_are_runs = has_whole_index && !has_parts;
  } else {
    Groups found = find_groups(partial.keys, batch.rows());
    for (Array& key : partial.keys) key = key.is_scalar() ? key : key.take(found.first_rows);
    partial.groups = {.count = takes_own_rows ? 1 : found.first_rows.size(), .of_row = std::move(found.of_row)};
  }
  const bool is_weighted = !options_.weight.empty();
  Piece weights;
  if (is_weighted && batch.contains(options_.weight)) weights = spool_.keep(batch.column(options_.weight));
  if (is_weighted && !weights) weights = piece_in_memory(Array::blank(DType::float64, batch.rows()));
  bool holds = false;
  for (const std::size_t c : columns_in(batch, partial.unsuited)) {
    const Pinned& source = batch.source(c);
    const bool has_own_rows = takes_own_rows && !batch.is_picked(c) && !is_weighted && !has_parts;
    if (batch.is_constant(c)) {
      if (batch.rows() != 0 || has_own_rows) partial.columns.emplace_back(source);
      continue;
    }
    Aggregate::Rows rows{
        .weights = is_weighted && source.name == options_.weight ? equal_weights(batch.rows()) : weights,
        .are_runs = partial.rows_are_runs,
        .have_parts = has_parts,
        .steps = has_marks ? steps_of(batch, {source.name}) : std::nullopt,
        .groups_are_steps = groups_are_steps};
    rows.keep_others = [&](const Array& values) {
      holds = true;
      return spool_.keep(values);
    };
    rows.read = [&] { return has_own_rows ? batch.observations(c) : batch.column(c); };
    rows.keep = [&] {
      holds = true;
      if (in_place_ && !source.source) return piece_in_memory(rows.read());
      return has_own_rows && source.outline().shape != Shape{batch.rows()} ? spool_.keep(rows.read())
                                                                           : spool_.keep(batch, c);
    };
    partial.columns.emplace_back(doing("reduce the column", source.name, [&] {
      return Aggregate::prepare(source, options_.reducers, partial.groups, rows);
    }));
  }
  if (holds && partial.groups.count > 1 && !partial.groups.is_each_row)
    partial.held_groups = spool_.keep(partial.groups.of_row);
  return partial;
}

std::vector<std::uint32_t> Aggregator::steps_of_rows(const Partial& partial, std::span<const Stretch> series) {
  if (!partial.steps || partial.rows == 0) return {};
  const std::vector<std::uint32_t> of_local = expanded(series);
  if (partial.groups.is_each_row) return steps_of_path_.steps_of(*partial.steps, of_local);
  std::vector<std::uint32_t> of_row = partial.groups.of_row;
  of_row.resize(partial.rows);
  for (std::uint32_t& number : of_row) number = of_local[number];
  return steps_of_path_.steps_of(*partial.steps, of_row);
}

HeldBatch Aggregator::place_held(std::span<const Stretch> groups, std::span<const Stretch> series, Piece local_groups) {
  std::vector<std::uint32_t> places = expanded(groups);
  if (holds_runs_ == true) {
    const std::vector<std::uint32_t> of_groups = std::exchange(places, expanded(series, series_before_path_));
    group_of_series_.resize(series_before_path_ + series_of_path_.size());
    for (std::size_t i = 0; i < places.size(); ++i) group_of_series_[places[i]] = of_groups[i];
  }
  if (places.size() == 1) return {.only_series = places.front()};
  return {spool_.keep(std::move(places)), std::move(local_groups)};
}

void Aggregator::merge_column(const Aggregate::Partial& column, const Placement& placement) {
  const auto [position, is_new] = positions_.try_emplace(column.name, columns_.size());
  if (is_new) columns_.emplace_back(column, options_.reducers, pool_);
  doing("reduce the column", column.name, [&, at = position->second] { columns_[at].merge(column, placement); });
}

// Leaves one row for each group that the path has not been in before.
void Aggregator::keep_new_to_path(std::vector<Stretch>& groups, std::vector<Stretch>& series) {
  last_path_of_group_.add_zeros_up_to(groups_.size());
  const std::vector<std::uint32_t> of_groups = expanded(std::exchange(groups, {}));
  const std::vector<std::uint32_t> of_series = expanded(std::exchange(series, {}));
  std::uint32_t row = 0;
  const auto extend = [&](std::vector<Stretch>& stretches, std::uint32_t number) {
    if (stretches.empty() || stretches.back().group + stretches.back().size != number)
      stretches.push_back({row, number});
    ++stretches.back().size;
  };
  for (std::size_t i = 0; i < of_groups.size(); ++i) {
    if (std::exchange(last_path_of_group_[of_groups[i]], path_) == path_) continue;
    extend(groups, of_groups[i]);
    extend(series, of_series[i]);
    ++row;
  }
}

void Aggregator::merge_scalar(const Pinned& scalar, std::span<const Stretch> groups, std::span<const Stretch> series) {
  const LocalGroups local{.count = groups.empty() ? 0 : groups.back().row + groups.back().size, .is_each_row = true};
  const Array values = repeated(scalar.elements(), local.count);
  const Aggregate::Rows rows{[&] { return Array(values); }, [&] { return spool_.keep(values); },
                             options_.weight.empty() ? nullptr : equal_weights(local.count), true};
  const Aggregate::Partial column = doing("reduce the column", scalar.name,
                                          [&] { return Aggregate::prepare(scalar, options_.reducers, local, rows); });
  merge_column(column, {local, groups, groups_.size(),
                        column.held || column.held_rows ? place_held(groups, series, nullptr) : HeldBatch()});
}

void Aggregator::merge(const Partial& partial) {
  if (partial.starts_path) {
    ++path_;
    steps_of_path_ = {};
    series_before_path_ += std::exchange(series_of_path_, {}).size();
  }
  std::vector<Stretch> groups =
      groups_.stretches_of(std::span(partial.keys).first(options_.by.size()), partial.groups.count);
  for (std::size_t k = 0; k < keys_meta_.size(); ++k) {
    if (!keys_meta_[k]) keys_meta_[k] = partial.keys_meta[k];
  }
  unsuited_.insert(partial.unsuited.begin(), partial.unsuited.end());
  bool holds = false, holds_complex = false;
  for (const auto& either : partial.columns) {
    const auto* column = std::get_if<Aggregate::Partial>(&either);
    holds = holds || (column != nullptr && (column->held || column->held_rows));
    holds_complex = holds_complex || (column != nullptr && is_complex(column->outline.dtype));
  }
  if (!holds_runs_)
    holds_runs_ =
        any_studies_series(options_.reducers) || (tells_runs_apart_ && (holds_complex || !options_.weight.empty()));
  const bool has_series = *holds_runs_ || (partial.keys.size() > options_.by.size() && !partial.rows_are_runs);
  std::vector<Stretch> series = has_series ? series_of_path_.stretches_of(partial.keys, partial.groups.count) : groups;
  const std::vector<std::uint32_t> steps = steps_of_rows(partial, series);
  HeldBatch held = holds ? place_held(groups, series, partial.held_groups) : HeldBatch();
  if (holds && *holds_runs_ && !steps.empty()) held.steps = spool_.keep(Array(steps).astype(DType::int64));
  const std::size_t series_so_far = has_series ? series_of_path_.size() : groups_.size();
  const Placement placement{partial.groups, groups, groups_.size(), held, series, series_so_far, path_, steps};
  std::optional<std::array<std::vector<Stretch>, 2>> new_to_path;
  for (const auto& either : partial.columns) {
    if (const auto* column = std::get_if<Aggregate::Partial>(&either)) {
      merge_column(*column, placement);
      continue;
    }
    if (!new_to_path) {
      new_to_path = {groups, series};
      keep_new_to_path(new_to_path->front(), new_to_path->back());
    }
    merge_scalar(std::get<Pinned>(either), new_to_path->front(), new_to_path->back());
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
  for (std::size_t r = 0; r < parts.size(); ++r) {
    const Array all = concatenate(parts[r]);
    if (!is_complex(all.dtype()) || std::ranges::all_of(parts[r], is_complex, &Array::dtype)) {
      described.emplace_back(reducers[r].name(), all);
      continue;
    }
    described.emplace_back(reducers[r].name(), complex_part(all, false));
    described.emplace_back(reducers[r].name() + "/imag", complex_part(all, true));
  }
  return Table(described);
}

Aggregated aggregate_table(const Table& table, const GroupOptions& options, Warnings& warnings) {
  const DefaultFloats floats;
  for (const std::string& name : options.runs) {
    if (!is_source_name(name)) table.position(name);
  }
  const std::vector<std::string> runs = any_is_of_runs(options.reducers) || has_column_of_parts(table)
                                            ? run_columns(table, {.runs = options.runs})
                                            : std::vector<std::string>();
  if (options.by.empty() && runs.empty() && options.weight.empty())
    return aggregate_each_column(table, options, warnings);
  std::vector<std::string> used = options.columns.empty() ? table.names() : options.columns;
  used.insert(used.end(), options.by.begin(), options.by.end());
  const RunKeys keys = run_keys(table, runs, options.runs);
  used = union_of(std::move(used), run_keys(table, runs).all());
  if (!options.weight.empty()) used.push_back(options.weight);
  for (const std::string& key : options.by) table.position(key);
  const Table rows = table.select(used);
  return aggregate_batches(with_step_marks(rows, keys, rows.names(), options.weight), options, runs, warnings);
}

}  // namespace datafs::detail

// `query_stats`: a scan into an aggregator.
#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/describe.hpp"
#include "datafs/query/detail/failures.hpp"
#include "datafs/query/detail/nothing.hpp"
#include "datafs/query/detail/path_aggregator.hpp"
#include "datafs/query/detail/sweep.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/carry.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs {

using namespace detail;

namespace {

bool names_source(const std::vector<std::string>& names) { return is_among(names, source_column); }

// Many small tables take more memory than one large one.
void add_table(std::vector<Table>& tables, Table table, const std::vector<std::string>& keys) {
  constexpr std::ptrdiff_t folded_at_once = 128;
  tables.push_back(std::move(table));
  const auto is_small = [](const Table& one) { return one.rows() < folded_at_once; };
  if (std::ssize(tables) < folded_at_once || !std::all_of(tables.end() - folded_at_once, tables.end(), is_small))
    return;
  const Table folded = stack_keyed({tables.end() - folded_at_once, tables.end()}, keys);
  tables.erase(tables.end() - folded_at_once + 1, tables.end());
  tables.back() = folded;
}

// One group, so that a path without rows is seen too. Its keys are missing, unless they are the path's scalars.
Aggregated of_no_rows(Aggregated results, const GroupOptions& options, const Table& batch) {
  for (Pinned& key : results.keys) {
    const bool is_scalar = batch.contains(key.name) && batch.is_constant(batch.position(key.name));
    key.array =
        is_scalar ? repeated(batch.source(batch.position(key.name)).elements(), 1) : Array::blank(key.array.dtype(), 1);
  }
  for (Aggregated::Column& column : results.columns) {
    for (std::size_t r = 0; r < options.reducers.size(); ++r) {
      Array& result = column.results[r];
      result = Array::blank(result.dtype(), 1, result.cell());
      if (options.reducers[r].definition().built_in == "count") result = result.with_missing({});
    }
  }
  return results;
}

// Of about so many last rows. Those of the parts of a run stay together.
std::vector<RowRange> batches_of_runs(const Table& last_rows, std::size_t at_once) {
  if (last_rows.contains(calculated_run)) return batches_of_steps(last_rows.column(calculated_run), at_once);
  std::vector<RowRange> batches;
  for (std::size_t first = 0; first < last_rows.rows(); first += at_once) batches.push_back({first, first + at_once});
  return batches;
}

class Grouping {
 public:
  Grouping(Files& files, const Query& query, const StatsQuery& stats)
      : files_(files),
        query_(query),
        stats_(stats),
        scan_(files, query,
              {.columns = query.columns,
               .by = stats.by,
               .needs_runs = stats.carry || (any_is_of_runs(stats.reducers) && !query.flatten),
               .follows_rows = any_studies_series(stats.reducers) && query.per_run.empty(),
               .doubts_runs = stats.carry || any_studies_series(stats.reducers),
               .doubts_steps = true,
               .doubts_settings = true,
               .aligned = !std::ranges::all_of(stats.by, is_source_name),
               .reduces = true,
               .whole_paths = stats.carry}) {}

  Table result() {
    const Table table = unsorted();
    report(warnings_, files_);
    name_failed_runs(files_, query_, scan_.plan(), table);
    return with_runs_left_out(table, scan_.left_out(), stats_.by);
  }

 private:
  Table unsorted() {
    if (stats_.carry) return with_runs_carried();
    return names_source(stats_.by) && !scan_.label().empty() ? of_each_path() : of_all_paths();
  }

  GroupOptions options() const {
    return {.by = stats_.by, .reducers = stats_.reducers, .columns = query_.columns, .weight = scan_.weight()};
  }

  Table of_all_paths() {
    Aggregator aggregator(options());
    scan_.run([&](Batch& batch) -> Consume {
      return [&, partial = aggregator.prepare(batch.table, batch.runs, batch.is_first, batch.has_whole_index)] {
        aggregator.merge(partial);
        return true;
      };
    });
    return stats_.by.empty() ? aggregator.results(warnings_).tall(stats_.reducers) : aggregator.finish(warnings_);
  }

  Table with_runs_carried() {
    along_ = keys_to_carry_along();
    Aggregator aggregator(options()), of_steps({along_, {"count"}, query_.columns});
    std::vector<Table> last_rows, of_parts;
    scan_.run([&](Batch& batch) -> Consume {
      Table measures = batch.table;
      for (const std::string& key : stats_.by) measures = is_among(along_, key) ? measures : measures.without(key);
      return [&, partial = aggregator.prepare(batch.table, batch.runs, true, true), counts = of_steps.prepare(measures),
              last = rows_to_carry(batch)] {
        aggregator.merge(partial);
        of_steps.merge(counts);
        if (last.rows() != 0) add_table(last.contains(calculated_run) ? of_parts : last_rows, last, stats_.by);
        return true;
      };
    });
    const Table counts = of_steps.finish(warnings_);
    carry(stack_keyed(last_rows, stats_.by), counts, aggregator);
    if (!of_parts.empty()) carry(stack_keyed(of_parts, stats_.by).sort({calculated_run}), counts, aggregator);
    return aggregator.finish(warnings_).sort({along_.begin(), along_.end()});
  }

  // The keys that are the index, outermost first. Without any, the last key that has no other role.
  std::vector<std::string> keys_to_carry_along() {
    const Schema schema = scan_.schema();
    const auto role_of = [&](const std::string& key) {
      return schema.find(key) != nullptr ? schema.find(key)->role : conventional_role(key);
    };
    std::vector<std::string> keys = schema.index;
    std::erase_if(keys,
                  [&](const std::string& key) { return !is_among(stats_.by, key) || role_of(key) != Role::index; });
    const auto is_free = [&](const std::string& key) {
      return role_of(key) == Role::measure || role_of(key) == Role::index;
    };
    const auto last = std::find_if(stats_.by.rbegin(), stats_.by.rend(), is_free);
    if (keys.empty()) keys.push_back(last != stats_.by.rend() ? *last : stats_.by.back());
    return keys;
  }

  Table rows_to_carry(const Batch& batch) const {
    const auto is_here = [&](const std::string& name) { return batch.table.contains(name); };
    if (!stats_.carry || !std::ranges::all_of(along_, is_here)) return {};
    std::vector<std::string> runs = batch.runs;
    runs.insert(runs.end(), stats_.by.begin(), stats_.by.end());
    std::erase_if(runs, [&](const std::string& name) { return is_among(along_, name) || !is_here(name); });
    const bool is_label_used = is_among(stats_.by, scan_.label());
    const Table last =
        last_rows_of_runs(is_label_used ? batch.table : batch.table.without(scan_.label()), along_, runs);
    const RunKeys keys = run_keys(batch.table, runs, stats_.by);
    return keys.has_parts() ? last_steps(last, keys.runs, batch.path) : last;
  }

  // A part that ends before its run does, as at a restart on fewer ranks, is not carried on.
  Table last_steps(const Table& last_rows, const Names& runs, std::size_t path) const {
    const Table sorted = last_rows.sort({along_.begin(), along_.end()});
    const std::vector<std::uint32_t> run_of = find_groups(sorted, runs).all(),
                                     step_of = find_groups(sorted, along_).all();
    std::vector<std::uint32_t> last_step(sorted.rows());
    std::vector<std::int64_t> numbers;
    for (std::size_t row = 0; row < sorted.rows(); ++row) {
      last_step[run_of[row]] = step_of[row];
      numbers.push_back(static_cast<std::int64_t>(path << 32 | run_of[row]));
    }
    return sorted.with_column(calculated_run, std::move(numbers)).filter([&](std::size_t row) {
      return step_of[row] == last_step[run_of[row]];
    });
  }

  void carry(const Table& last_rows, const Table& counts, Aggregator& aggregator) const {
    const Table steps = counts.select(along_);
    const std::size_t at_once = rows_in_a_batch(steps.rows() / 8);
    const std::vector<RowRange> batches = batches_of_runs(last_rows, at_once);
    for (const auto [first, end] : batches) {
      const Table carried = only_where_measured(carried_rows(last_rows.slice(first, end), steps), counts, along_);
      if (carried.contains(calculated_run)) {
        aggregator.merge(aggregator.prepare_runs(carried, {.runs = {calculated_run}, .steps = along_}, first == 0));
        continue;
      }
      Aggregator::Partial partial = aggregator.prepare(carried);
      for (auto& column : partial.columns) std::get<Aggregate::Partial>(column).in_order.reset();  // each row is a run
      aggregator.merge(partial);
    }
  }

  Table of_each_path() {
    scan_.plan().pools = false;
    GroupOptions within = options();
    std::erase(within.by, scan_.label());
    PathAggregator aggregator(within, warnings_);
    std::vector<Table> parts;
    std::set<std::string> reduced;
    std::map<std::string, std::string> first_as_text;
    scan_.run([&](Batch& batch) {
      const auto use = [&, path = scan_.source_at(batch.path), own = batch.table](Aggregated results) -> Consume {
        if (!results.keys.empty() && results.keys.front().array.rows() == 0) results = of_no_rows(results, within, own);
        const std::size_t rows = results.keys.empty() ? 1 : results.keys.front().array.rows();
        results.keys.insert(results.keys.begin(), Pinned::value(scan_.label(), repeated(path, rows)));
        return [&, path, table = results.wide(stats_.reducers), results] {
          add_table(parts, table, stats_.by);
          for (const Aggregated::Column& column : results.columns) reduced.insert(column.name);
          for (const std::string& name : results.unsuited) first_as_text.try_emplace(name, path);
          return true;
        };
      };
      return aggregator.prepare(batch, use);
    });
    for (const auto& [name, path] : first_as_text) {
      if (reduced.contains(name)) warnings_.add(fmt::format("'{}' is left out where it is text, as in {}", name, path));
    }
    return stack_keyed(parts, stats_.by);
  }

  Files& files_;
  const Query& query_;
  const StatsQuery& stats_;
  Scan scan_;
  Warnings warnings_;
  std::vector<std::string> along_;
};

// A key keeps its role. Of those that had none, the last counts the result's rows, and the others are parameters.
Table with_roles(const Table& result, const Query& query, const StatsQuery& stats) {
  const Schema schema = result.schema({query.runs, query.index});
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < result.columns(); ++c) {
    Pinned& value = values.emplace_back(Pinned::value(result.source(c).name, result.column(c)));
    value.shared_meta = result.source(c).shared_meta;
    const Field& field = schema.fields[c];
    if (field.role == Role::error) declare(value, Role::error, field.of);
    if (!is_among(stats.by, field.name) || is_source_name(field.name)) continue;
    const Role by_place = field.name == stats.by.back() ? Role::index : Role::parameter;
    const Role known = field.role == Role::measure ? conventional_role(field.name) : field.role;
    declare(value, known == Role::measure ? by_place : known);
  }
  return Table::of_values(std::move(values));
}

StatsQuery completed(StatsQuery stats, const Query& query) {
  const bool is_sweep = !stats.over.empty() || !stats.derive.empty();
  refuse_statistics_across_grid(query, stats.by);
  if (stats.carry && stats.by.empty()) fail(std::errc::invalid_argument, "StatsQuery::carry needs a key to go along");
  if (stats.carry && is_sweep)
    fail(std::errc::invalid_argument, "StatsQuery::carry goes with neither StatsQuery::over nor StatsQuery::derive");
  if (query.flatten && (!stats.derive.empty() || any_is_of_runs(stats.reducers)))
    fail(
        std::errc::invalid_argument,
        "Query::flatten mixes a tensor's series, so it goes with neither StatsQuery::derive nor reducers such as mcse");
  if (stats.reducers.empty() && (stats.derive.empty() || !query.columns.empty())) {
    stats.reducers = stats.by.empty() && !is_sweep ? describe_reducers() : default_reducers();
    if (query.flatten) std::erase_if(stats.reducers, is_err);
  }
  const auto is_rhat = [](const Reducer& reducer) { return reducer.definition().built_in == "rhat"; };
  if (stats.over.empty() && std::ranges::any_of(stats.reducers, is_rhat))
    fail(std::errc::invalid_argument, "rhat compares runs, so it needs StatsQuery::over to name them, such as source");
  return stats;
}

// The statistics are of the runs' values, and not of their parameters.
Query with_columns(Query query, const StatsQuery& stats) {
  if (!query.columns.empty() || (stats.reducers.empty() && !stats.derive.empty())) return query;
  for (const Query::Calculation& value : query.per_run) {
    if (!is_among(stats.by, value.name)) query.columns.push_back(value.name);
  }
  return query;
}

// Whether it has no statistics, or only those of no rows.
bool is_void(const Table& result, const StatsQuery& stats) {
  if (result.rows() == 0 || result.columns() <= stats.by.size()) return true;
  if (!stats.by.empty() || !stats.over.empty() || !stats.reducers.empty() || !result.contains("count")) return false;
  const View<double> counts = result.column<double>("count");
  return std::ranges::all_of(counts, [](double count) { return count == 0; });
}

Table unsorted_stats(Files& files, const Query& query, const StatsQuery& stats) {
  std::optional<Table> result;
  if (!stats.over.empty() || !stats.derive.empty()) result = sweep_stats(files, query, stats);
  if (!result) result = describe_tree(files, query, stats);
  if (!result) result = Grouping(files, query, stats).result();
  return with_roles(*result, query, stats);
}

}  // namespace

Table query_stats(Files& files, const Query& query, const StatsQuery& stats) {
  const DefaultFloats floats;
  const Table result = unsorted_stats(files, with_columns(query, stats), completed(stats, query));
  if (is_void(result, stats)) refuse_text_without_numbers(files, query, "summarise");
  return query.sort.empty() ? result : result.sort(query.sort);
}

}  // namespace datafs

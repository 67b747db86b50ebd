// `query_stats`: a scan into an aggregator.
#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/describe.hpp"
#include "datafs/query/detail/nothing.hpp"
#include "datafs/query/detail/path_aggregator.hpp"
#include "datafs/query/detail/sweep.hpp"
#include "datafs/stats/detail/series_reducers.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/carry.hpp"
#include "datafs/table/detail/columns.hpp"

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

class Grouping {
 public:
  Grouping(Files& files, const Query& query, const StatsQuery& stats, Advice& advice)
      : files_(files),
        query_(query),
        stats_(stats),
        advice_(advice),
        scan_(files, query,
              {.columns = query.columns,
               .by = stats.by,
               .needs_runs = stats.carry || any_is_of_runs(stats.reducers),
               .aligned = !std::ranges::all_of(stats.by, is_source_name),
               .reduces = true,
               .whole_paths = stats.carry}) {}

  Table result() {
    const bool groups_end_with_paths = names_source(stats_.by) && !scan_.label().empty() && !stats_.carry;
    Table table = groups_end_with_paths ? of_each_path() : of_all_paths();
    report(warnings_, files_);
    return table;
  }

 private:
  Table of_all_paths() {
    Aggregator aggregator({stats_.by, stats_.reducers, query_.columns});
    if (stats_.carry) along_ = keys_to_carry_along();
    std::vector<Table> last_rows;
    scan_.run([&](Batch& batch) {
      return advice_.look_at(batch, [&, partial = aggregator.prepare(batch.table, batch.runs, batch.is_first),
                                     last = rows_to_carry(batch)] {
        aggregator.merge(partial);
        if (last.rows() != 0) add_table(last_rows, last, stats_.by);
        return true;
      });
    });
    if (stats_.by.empty()) return aggregator.results(warnings_).tall(stats_.reducers);
    if (!stats_.carry) return aggregator.finish(warnings_);
    carry(stack_keyed(last_rows, stats_.by), aggregator);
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
    return last_rows_of_runs(is_label_used ? batch.table : batch.table.without(scan_.label()), along_, runs);
  }

  void carry(const Table& last_rows, Aggregator& aggregator) const {
    Row keys;
    for (const std::string& key : along_)
      keys.emplace_back(
          key, aggregator.key(static_cast<std::size_t>(std::ranges::find(stats_.by, key) - stats_.by.begin())));
    const Table all(keys);
    const Table steps = all.take(find_groups(all, along_).first_rows);
    const std::size_t at_once = rows_in_a_batch(steps.rows() / 8);
    for (std::size_t first = 0; first < last_rows.rows(); first += at_once)
      aggregator.add(carried_rows(last_rows.slice(first, first + at_once), steps));
  }

  Table of_each_path() {
    scan_.plan().pools = false;
    GroupOptions options{stats_.by, stats_.reducers, query_.columns};
    std::erase(options.by, scan_.label());
    PathAggregator aggregator(options, warnings_);
    std::vector<Table> parts;
    std::set<std::string> reduced;
    std::map<std::string, std::string> first_as_text;
    scan_.run([&](Batch& batch) {
      const auto use = [&, &path = query_.paths[batch.path]](Aggregated results) -> Consume {
        const std::size_t rows = results.keys.empty() ? 1 : results.keys.front().array.rows();
        results.keys.insert(results.keys.begin(), Pinned::value(scan_.label(), repeated(path, rows)));
        return [&, table = results.wide(stats_.reducers), results] {
          add_table(parts, table, stats_.by);
          for (const Aggregated::Column& column : results.columns) reduced.insert(column.name);
          for (const std::string& name : results.unsuited) first_as_text.try_emplace(name, path);
          return true;
        };
      };
      return advice_.look_at(batch, aggregator.prepare(batch, use));
    });
    for (const auto& [name, path] : first_as_text) {
      if (reduced.contains(name)) warnings_.add(fmt::format("'{}' is left out where it is text, as in {}", name, path));
    }
    return stack_keyed(parts, stats_.by);
  }

  Files& files_;
  const Query& query_;
  const StatsQuery& stats_;
  Advice& advice_;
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

// A run that has diverged would otherwise pass for one that ended well.
Reducer wary_of_nan_endings(const Reducer& reducer) {
  ReducerDefinition definition = reducer.definition();
  if (definition.built_in == "last" || definition.built_in == "mean_last") definition.caveat = &ends_in_nan;
  return define_reducer(reducer.name(), std::move(definition));
}

StatsQuery completed(StatsQuery stats, const Query& query) {
  const bool is_sweep = !stats.over.empty() || !stats.derive.empty();
  if (stats.carry && stats.by.empty()) fail(std::errc::invalid_argument, "StatsQuery::carry needs a key to go along");
  if (stats.carry && is_sweep)
    fail(std::errc::invalid_argument, "StatsQuery::carry goes with neither StatsQuery::over nor StatsQuery::derive");
  if (query.flatten && (!stats.derive.empty() || any_is_of_runs(stats.reducers)))
    fail(
        std::errc::invalid_argument,
        "Query::flatten mixes a tensor's series, so it goes with neither StatsQuery::derive nor reducers such as mcse");
  if (stats.reducers.empty() && (stats.derive.empty() || !query.columns.empty()))
    stats.reducers = stats.by.empty() && !is_sweep ? describe_reducers() : default_reducers();
  if (!stats.over.empty()) return stats;
  for (Reducer& reducer : stats.reducers) {
    if (reducer.definition().built_in == "rhat")
      fail(std::errc::invalid_argument,
           "rhat compares runs, so it needs StatsQuery::over to name them, such as source");
    reducer = wary_of_nan_endings(reducer);
  }
  return stats;
}

// Whether it has no statistics, or only those of no rows.
bool is_void(const Table& result, const StatsQuery& stats) {
  if (result.rows() == 0 || result.columns() <= stats.by.size()) return true;
  if (!stats.by.empty() || !stats.over.empty() || !stats.reducers.empty() || !result.contains("count")) return false;
  const View<double> counts = result.column<double>("count");
  return std::ranges::all_of(counts, [](double count) { return count == 0; });
}

Table unsorted_stats(Files& files, const Query& query, const StatsQuery& stats) {
  Advice advice(query, stats);
  std::optional<Table> result;
  if (!stats.over.empty() || !stats.derive.empty()) result = sweep_stats(files, query, stats, advice);
  if (!result) result = describe_tree(files, query, stats, advice);
  if (!result) result = Grouping(files, query, stats, advice).result();
  advice.report(files);
  return with_roles(*result, query, stats);
}

}  // namespace

Table query_stats(Files& files, const Query& query, const StatsQuery& stats) {
  const DefaultFloats floats;
  const Table result = unsorted_stats(files, query, completed(stats, query));
  if (is_void(result, stats)) refuse_text_without_numbers(files, query, "summarise");
  return query.sort.empty() ? result : result.sort(query.sort);
}

}  // namespace datafs

// `query_stats` chooses among plans, so as to hold as little as it can:
//
//   `over` or `derive`                           sweep_stats      a path at a time, if the reducers merge
//   no keys, one directory, nothing else asked   describe_tree    a value at a time
//   no keys                                      describe_paths   a path or a column at a time
//   `source` is a key                            group_each       a path at a time
//   other keys                                   group_pooled     a path at a time, if the reducers merge
//   `carry`                                      group_carried    all the chosen columns
#include <algorithm>

#include "datafs/query/detail/advice.hpp"
#include "datafs/query/detail/describe.hpp"
#include "datafs/query/detail/nothing.hpp"
#include "datafs/query/detail/pool.hpp"
#include "datafs/query/detail/sweep.hpp"
#include "datafs/stats/detail/series_reducers.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/grouping.hpp"

namespace datafs {

using namespace detail;

namespace {

bool names_source(const std::vector<std::string>& names) { return std::ranges::count(names, source_column) != 0; }

// The plans that have keys.
class Grouping {
 public:
  Grouping(Files& files, const Query& query, const StatsQuery& stats)
      : files_(files),
        query_(query),
        stats_(stats),
        advice_(stats),
        is_each_(names_source(stats.by) && query.with_source && !stats.carry),
        reader_(files, query,
                {.by = stats.by,
                 .runs = query.runs,
                 .keeps_runs = stats.carry || advice_.is_looking(),
                 .follows_runs = any_is_of_runs(stats.reducers),
                 .aligned = !std::ranges::all_of(stats.by, is_source_name),
                 .reduces = true,
                 .pools = !is_each_}) {}

  Table result() {
    Table table = stats_.carry ? group_carried() : is_each_ ? group_each() : group_pooled();
    doubts_.report([&](const std::string& message) { files_.warn(message); });
    advice_.report(files_, query_);
    return table;
  }

 private:
  Table group_each() {
    std::vector<Table> parts;
    std::set<std::string> reduced;
    std::map<std::string, std::string> first_as_text;
    for (std::size_t i = 0; i < query_.paths.size(); ++i) {
      Table table = reader_.read(i);
      GroupOptions options{stats_.by, stats_.reducers, query_.columns, query_.runs};
      if (!table.contains(source_column)) std::erase(options.by, source_column);
      table = with_keys(with_keys(table, options.by, "", {}), options.runs, "", {});
      options.columns = reduced_names(table, options);
      for (std::size_t c = 0; c < table.columns(); ++c) {
        const std::string& name = table.source(c).name;
        const bool is_text = table.source(c).outline().dtype == DType::string;
        if (is_text && std::ranges::count(options.columns, name) == 0) first_as_text.try_emplace(name, query_.paths[i]);
      }
      reduced.insert(options.columns.begin(), options.columns.end());
      doubts_.context = " in " + query_.paths[i];
      const bool nothing = options.columns.empty() && !query_.columns.empty();
      parts.push_back(nothing ? Table() : group_with_doubts(table, options, doubts_));
      if (!nothing) advice_.look_at(table, options.by, options.columns);
    }
    reader_.finish();
    for (const auto& [name, path] : first_as_text) {
      if (reduced.contains(name)) files_.warn(fmt::format("'{}' is left out where it is text, as in {}", name, path));
    }
    return stack_keyed(parts, stats_.by, query_.paths);
  }

  Table group_pooled() {
    Pool pool({stats_.by, stats_.reducers, query_.columns, query_.runs}, files_);
    // Where the label only tells runs apart, a number costs less than the path in every row.
    const bool shows_label = query_.columns.empty() || names_source(query_.columns);
    std::vector<std::string> keys = stats_.by;
    keys.insert(keys.end(), query_.runs.begin(), query_.runs.end());
    std::string label;
    for (std::size_t i = 0; i < query_.paths.size(); ++i) {
      const Table read = reader_.read(i);
      if (i == 0 && reader_.labelled()) label = unused_name(source_column, {&read, 1});
      const bool is_shown = shows_label || std::ranges::count(keys, label) != 0;
      const Table table =
          with_keys(read, keys, label, is_shown ? Array(query_.paths[i]) : Array(static_cast<std::uint32_t>(i)));
      advice_.look_at(table, stats_.by, query_.columns);
      pool.add(table);
    }
    reader_.finish();
    return pool.result(doubts_);
  }

  Table group_carried() {
    const std::vector<Table> tables = reader_.read_all(query_.paths.size() > 1);
    const Table table = reader_.stacked(tables);
    std::vector<std::string> runs(stats_.by.begin(), stats_.by.end() - 1);
    runs.insert(runs.end(), query_.runs.begin(), query_.runs.end());
    std::vector<std::string> implied = {unused_name(source_column, tables), source_column};
    if (query_.runs.empty()) implied.emplace_back("run");
    for (const std::string& name : implied) {
      if (table.contains(name) && name != stats_.by.back()) runs.push_back(name);
    }
    return group_with_doubts(carry_forward(table, stats_.by.back(), runs),
                             {stats_.by, stats_.reducers, query_.columns, query_.runs}, doubts_);
  }

  Files& files_;
  const Query& query_;
  const StatsQuery& stats_;
  Advice advice_;
  bool is_each_;
  TableReader reader_;
  Warnings doubts_;
};

// As a merged file has.
bool has_own_source_column(Files& files, const std::string& path) {
  const std::vector<Pinned> values = column_values(files.open(path, OpenAs::table), {});
  return std::ranges::count(values, source_column, &Pinned::name) != 0;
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
  stats.advise = stats.advise && !query.flatten;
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

Table unsorted_stats(Files& files, Query query, const StatsQuery& stats) {
  if ((names_source(stats.by) || names_source(stats.over)) && !query.with_source)
    query.with_source = query.paths.size() != 1 || !has_own_source_column(files, query.paths.front());
  if (!stats.over.empty() || !stats.derive.empty()) return sweep_stats(files, query, stats);
  return stats.by.empty() ? describe_columns(files, query, stats) : Grouping(files, query, stats).result();
}

}  // namespace

Table query_stats(Files& files, const Query& query, const StatsQuery& stats) {
  const Table result = unsorted_stats(files, query, completed(stats, query));
  if (is_void(result, stats)) refuse_text_without_numbers(files, query, "summarise");
  return query.sort.empty() ? result : result.sort(query.sort);
}

}  // namespace datafs

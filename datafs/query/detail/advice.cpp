#include "datafs/query/detail/advice.hpp"

#include <algorithm>

#include "datafs/query/detail/scan.hpp"
#include "datafs/stats/detail/series_reducers.hpp"
#include "datafs/table/detail/aggregator.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

bool asks_for(const StatsQuery& stats, std::string_view built_in) {
  return std::ranges::any_of(stats.reducers, [&](const Reducer& it) { return it.definition().built_in == built_in; });
}

}  // namespace

Advice::Advice(const Query& query, const StatsQuery& stats)
    : query_(query),
      stats_(stats),
      is_wanted_(stats.advise && !query.flatten && stats.over.empty() && asks_for(stats, "sem") &&
                 !asks_for(stats, "mcse")) {}

Warnings Advice::correlated_in(const Table& table) const {
  constexpr std::size_t rows_looked_at = 4096;
  ReducerDefinition watched = Reducer("sem").definition();
  watched.of_runs = true;
  watched.caveat = &plainly_correlated;
  Table start = table.slice(0, rows_looked_at);
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Outline outline = table.source(c).outline();
    const bool is_key = is_among(stats_.by, table.source(c).name);
    if (!is_key && outline.shape.size() != 1) start = start.without(table.source(c).name);
  }
  Aggregator aggregator({stats_.by, {define_reducer("sem", watched)}, query_.columns}, true);
  aggregator.merge(aggregator.prepare(start, run_columns(start, {query_.runs, query_.index})));
  Warnings found;
  aggregator.results(found);
  return found;
}

Consume Advice::look_at(const Batch& batch, Consume then) {
  constexpr std::size_t paths_looked_at = 4;
  if (!is_wanted_ || !batch.is_first || batch.path >= paths_looked_at) return then;
  return [this, found = correlated_in(batch.table), then = std::move(then)] {
    if (found_.empty()) found_ = found;
    return then();
  };
}

void Advice::look_at(const Table& table) {
  if (is_wanted_ && found_.empty()) found_ = correlated_in(table);
}

void Advice::report(const Files& files) const {
  found_.report([&](const std::string& message) { remark(files, query_, message); });
}

}  // namespace datafs::detail

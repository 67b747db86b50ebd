#include "datafs/query/detail/advice.hpp"

#include <algorithm>

#include "datafs/query/detail/pool.hpp"
#include "datafs/stats/detail/series_reducers.hpp"
#include "datafs/table/detail/grouping.hpp"

namespace datafs::detail {
namespace {

bool asks_for(const StatsQuery& stats, std::string_view built_in) {
  return std::ranges::any_of(stats.reducers, [&](const Reducer& it) { return it.definition().built_in == built_in; });
}

}  // namespace

Advice::Advice(const StatsQuery& stats)
    : stats_(stats),
      is_wanted_(stats.advise && stats.over.empty() && asks_for(stats, "sem") && !asks_for(stats, "mcse")) {}

void Advice::look_at(const Table& table, const std::vector<std::string>& by, const std::vector<std::string>& columns) {
  if (!is_looking()) return;
  ReducerDefinition watched = Reducer("sem").definition();
  watched.of_runs = true;
  watched.caveat = &plainly_correlated;
  GroupOptions options{by, {define_reducer("sem", watched)}, columns, {}};
  std::erase_if(options.runs, [&](const std::string& name) { return !table.contains(name) && !is_source_name(name); });
  options.columns = reduced_names(table, options);
  std::erase_if(options.columns, [&](const std::string& name) {
    return table.source(table.position(name)).outline().shape.size() != 1;
  });
  if (!options.columns.empty()) group_with_doubts(table, options, found_);
}

void Advice::report(const Files& files, const Query& query) const {
  found_.report([&](const std::string& message) { remark(files, query, message); });
}

}  // namespace datafs::detail

#include "datafs/query/detail/describe.hpp"

#include "datafs/query/detail/scan.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/aggregator.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/names.hpp"

namespace datafs::detail {
namespace {

// Directory by directory, each let go of before the next is opened.
void for_each_value(Pinned dir, const std::string& prefix, const std::function<void(Pinned)>& use) {
  dir.expand(1);
  for (Pinned& listed : dir.children) {
    Pinned child = std::move(listed);
    child.expand(1);
    if (is_hidden(child.meta())) continue;
    child.name = prefix + column_name(child);
    if (child.is_directory()) {
      const std::string below = child.name + '/';
      for_each_value(std::move(child), below, use);
    } else if (child.kind == Kind::value) {
      use(std::move(child));
    }
  }
}

bool takes_one_path_whole(const Query& query) {
  const bool adds = !query.join.path.empty() || !query.calc.empty() || !query.with.empty() || !query.from_path.empty();
  const bool drops = !query.where.empty() || !query.columns.empty() || drops_first_rows(query);
  const bool has_roles = !query.runs.empty() || !query.index.empty();
  return query.paths.size() == 1 && !adds && !drops && !has_roles && query.short_columns == ShortColumns::pad;
}

}  // namespace

std::optional<Table> describe_tree(Files& files, const Query& query, const StatsQuery& stats, Advice& advice) {
  if (!stats.by.empty() || !takes_one_path_whole(query) || any_is_of_runs(stats.reducers)) return std::nullopt;
  Pinned top = files.open(query.paths.front(), OpenAs::table);
  refuse_plain_file(top);
  Aggregated all;
  Warnings warnings;
  std::size_t done = 0;
  const auto add = [&](Pinned value) {
    if (query.progress) query.progress(++done, 0);
    check_not_hollow(value);
    const Table one = Table::of_values({query.flatten ? flattened(value) : std::move(value)});
    advice.look_at(one);
    std::ranges::move(aggregate_table(one, {{}, stats.reducers}, warnings).columns, std::back_inserter(all.columns));
  };
  if (top.is_directory()) {
    for_each_value(std::move(top), "", [&](Pinned value) {
      if (is_readable(value, warnings)) add(std::move(value));
    });
  } else {
    add(std::move(top));
  }
  report(warnings, files);
  return all.tall(stats.reducers);
}

}  // namespace datafs::detail

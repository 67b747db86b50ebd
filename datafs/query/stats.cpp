// `query_stats` chooses among four plans, so as to hold as little as it can:
//
//   no keys, one directory, nothing else asked   describe_tree     a value at a time
//   no keys                                      describe_pooled   a column of all the paths at a time
//   `source` is a key                            group_each        a path at a time
//   other keys, or `carry`                       group_stacked     all the chosen columns
#include <algorithm>

#include "datafs/query/detail/table_reader.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/names.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs {

using namespace detail;

namespace {

// The names among `wanted` that a table has.
std::vector<std::string> present_in(const Table& table, const std::vector<std::string>& wanted) {
  const std::vector<std::string> all = table.names();
  std::vector<std::string> present = wanted;
  std::erase_if(present, [&](const std::string& name) {
    return std::ranges::none_of(all, [&](const std::string& column) { return selects(name, column); });
  });
  return present;
}

// Directory by directory, each let go of before the next is opened.
void describe_below(Pinned dir, const std::string& prefix, const std::function<void(Pinned)>& use) {
  dir.expand(1);
  for (Pinned& listed : dir.children) {
    Pinned child = std::move(listed);
    child.expand(1);
    if (is_hidden(child.meta())) continue;
    child.name = prefix + column_name(child);
    if (child.is_directory()) {
      const std::string below = child.name + '/';
      describe_below(std::move(child), below, use);
    } else if (child.kind == Kind::value) {
      use(std::move(child));
    }
  }
}

Table describe_tree(Files& files, const Query& query, Pinned top, const std::vector<Reducer>& reducers) {
  std::vector<Table> parts = {describe({}, reducers)};
  std::size_t done = 0;
  describe_below(std::move(top), "", [&](Pinned value) {
    report_progress(query, ++done, 0);
    if (!is_readable(value, files)) return;
    check_not_hollow(value);
    parts.push_back(describe(Table::of_values({query.flatten ? flattened(value) : std::move(value)}), reducers));
  });
  return stack(parts);
}

// Each column's rows from all the tables, one column at a time.
Table describe_pooled(const std::vector<Table>& tables, const Query& query, const std::vector<Reducer>& reducers) {
  std::vector<std::string> names;
  std::map<std::string, std::vector<std::pair<const Table*, std::size_t>>> places;
  for (const Table& table : tables) {
    for (std::size_t c = 0; c < table.columns(); ++c) {
      auto& list = places[table.source(c).name];
      if (list.empty()) names.push_back(table.source(c).name);
      list.emplace_back(&table, c);
    }
  }
  std::vector<Table> parts = {describe({}, reducers)};
  for (const std::string& name : names) {
    std::vector<Array> rows;
    for (const auto& [table, c] : places[name]) rows.push_back(table->observations(c));
    const Table one =
        Table::of_values({Pinned::value(name, doing("stack the column", name, [&] { return concatenate(rows); }))});
    parts.push_back(describe(one, reducers,
                             std::ranges::count(query.columns, name) != 0 ? one.names() : std::vector<std::string>()));
  }
  return stack(parts);
}

Table group_each(TableReader& reader, const Query& query, const StatsQuery& stats) {
  std::vector<Table> parts;
  for (std::size_t i = 0; i < query.paths.size(); ++i) {
    Table table = reader.read(i);
    std::vector<std::string> keys = stats.by;
    if (!table.contains(source_column)) std::erase(keys, source_column);
    for (const std::string& key : keys) {
      if (!table.contains(key)) table = table.with_column(key, Array::blank(DType::float64, table.rows()));
    }
    const std::vector<std::string> columns = present_in(table, query.columns);
    const bool nothing = columns.empty() && !query.columns.empty();
    parts.push_back(nothing ? Table() : group(table, {keys, stats.reducers, columns}));
  }
  reader.finish();
  return stack(parts, query.paths);
}

// The columns that tell apart the runs along which `carry` goes.
std::vector<std::string> run_keys(const Table& stacked, const std::vector<Table>& tables, const StatsQuery& stats) {
  std::vector<std::string> keys(stats.by.begin(), stats.by.end() - 1);
  keys.insert(keys.end(), stats.runs.begin(), stats.runs.end());
  std::vector<std::string> implied = {unused_name(source_column, tables), source_column};
  if (stats.runs.empty()) implied.emplace_back("run");
  for (const std::string& name : implied) {
    if (stacked.contains(name) && name != stats.by.back()) keys.push_back(name);
  }
  return keys;
}

Table group_stacked(TableReader& reader, const Query& query, const StatsQuery& stats) {
  const std::vector<Table> tables = reader.read_all(query.paths.size() > 1);
  Table table = reader.stacked(tables);
  if (stats.carry) table = carry_forward(table, stats.by.back(), run_keys(table, tables, stats));
  return group(table, {stats.by, stats.reducers, query.columns});
}

bool takes_one_path_whole(const Query& query) {
  const bool computes = !query.join.path.empty() || !query.calc.empty() || !query.where.empty();
  return query.paths.size() == 1 && !computes && query.columns.empty() && query.short_columns == ShortColumns::pad;
}

Table describe_columns(Files& files, const Query& query, const std::vector<Reducer>& reducers) {
  if (takes_one_path_whole(query)) {
    Pinned top = files.open(query.paths.front(), OpenAs::data);
    if (top.is_directory()) return describe_tree(files, query, std::move(top), reducers);
  }
  return describe_pooled(TableReader(files, query, {}).read_all(false), query, reducers);
}

// As a merged file has.
bool has_own_source_column(Files& files, const std::string& path) {
  const std::vector<Pinned> values = column_values(files.open(path, OpenAs::data), {});
  return std::ranges::count(values, source_column, &Pinned::name) != 0;
}

Table group_rows(Files& files, Query query, const StatsQuery& stats) {
  const bool by_source = std::ranges::count(stats.by, source_column) != 0;
  if (by_source && !query.with_source)
    query.with_source = query.paths.size() != 1 || !has_own_source_column(files, query.paths.front());
  std::vector<std::string> keys = stats.by;
  keys.insert(keys.end(), stats.runs.begin(), stats.runs.end());
  TableReader reader(files, query, keys, stats.carry && stats.runs.empty() ? "run" : "");
  if (by_source && query.with_source && !stats.carry) return group_each(reader, query, stats);
  return group_stacked(reader, query, stats);
}

}  // namespace

Table query_stats(Files& files, const Query& query, const StatsQuery& asked) {
  StatsQuery stats = asked;
  if (stats.carry && stats.by.empty()) fail(std::errc::invalid_argument, "StatsQuery::carry needs a key to go along");
  if (stats.reducers.empty()) stats.reducers = stats.by.empty() ? describe_reducers() : default_reducers();
  const Table result =
      stats.by.empty() ? describe_columns(files, query, stats.reducers) : group_rows(files, query, stats);
  return query.sort.empty() ? result : result.sort(query.sort);
}

}  // namespace datafs

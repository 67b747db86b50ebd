#include "datafs/query/query.hpp"

#include "datafs/query/detail/table_reader.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs {

using namespace detail;

Table query_table(Files& files, const Query& query) {
  std::vector<std::string> keys;
  for (const SortKey& key : query.sort) keys.push_back(key.column);
  TableReader reader(files, query, {.keys = keys, .aligned = query.aligned});
  const std::vector<Table> tables = reader.read_all(query.paths.size() > 1);
  Table table = reader.stacked(tables);
  if (!query.sort.empty()) table = table.sort(query.sort);
  if (query.columns.empty()) return table;
  std::vector<std::string> columns = query.columns;
  if (reader.labelled()) columns.insert(columns.begin(), unused_name(source_column, tables));
  return table.select(columns);
}

}  // namespace datafs

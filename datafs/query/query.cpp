// The rows of a query: all of them, the first or the last, sorted or as they come.
#include "datafs/query/query.hpp"

#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/query/detail/rows.hpp"
#include "datafs/query/detail/scan.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/sorting.hpp"
#include "datafs/table/detail/stacker.hpp"

namespace datafs {

using namespace detail;

namespace {

Table limited(const Table& table, const Query::Limit& limit) {
  if (limit.rows >= table.rows()) return table;
  return limit.from_end ? table.slice(table.rows() - limit.rows, table.rows()) : table.slice(0, limit.rows);
}

// Its columns stay in their file, and know when they were last rewritten.
Table the_only_batch(Scan& scan) {
  scan.plan().whole_paths = true;
  Table table;
  scan.run([&](Batch& batch) -> Consume {
    table = std::move(batch.table);
    return [] { return true; };
  });
  return table;
}

// It reads no further than the limit needs.
Table stacked_rows(Scan& scan, const Query::Limit& limit) {
  Stacker stacker;
  std::vector<Stacker::Part> from_end;
  std::size_t rows = 0;
  scan.run([&](Batch& batch) -> Consume {
    return [&, part = stacker.prepare(limited(batch.table, limit))] {
      if (limit.from_end) {
        from_end.push_back(part);
      } else {
        stacker.add(part);
      }
      rows += part.rows;
      return rows < limit.rows;
    };
  });
  std::for_each(from_end.rbegin(), from_end.rend(), [&](const Stacker::Part& part) { stacker.add(part); });
  return stacker.finish();
}

Table top_rows(Scan& scan, const Query& query) {
  TopRows top(query.sort, query.limit.rows, query.limit.from_end);
  scan.run([&](Batch& batch) -> Consume {
    return [&, candidates = top.prepare(batch.table)] {
      top.merge(candidates);
      return true;
    };
  });
  return top.finish();
}

Table scanned_rows(Scan& scan, const Query& query) {
  if (!query.sort.empty() && query.limit.rows <= batch_rows) return top_rows(scan, query);
  const bool is_as_stored = query.paths.size() == 1 && query.where.empty() && query.calc.empty() &&
                            query.per_run.empty() && !drops_first_rows(query) && !has_grid(query) && query.sort.empty();
  if (is_as_stored) return the_only_batch(scan);
  return query.sort.empty() ? stacked_rows(scan, query.limit) : sorted_in_parts(stacked_rows(scan, {}), query.sort);
}

ScanPlan plan_of_rows(const Query& query, RowRange rows) {
  ScanPlan plan{.columns = query.columns,
                .aligned = query.aligned,
                .rows = rows,
                .backward = query.limit.from_end && query.sort.empty()};
  for (const SortKey& key : query.sort) plan.keys.push_back(key.column);
  return plan;
}

}  // namespace

Table detail::rows_with_their_keys(Files& files, const Query& query) {
  const DefaultFloats floats;
  Scan scan(files, query, plan_of_rows(query, ScanPlan().rows));
  return limited(scanned_rows(scan, query), query.limit);
}

Table query_table(Files& files, const Query& query) { return table_of_rows(files, query, ScanPlan().rows); }

Table detail::table_of_rows(Files& files, const Query& query, RowRange rows) {
  const DefaultFloats floats;
  Scan scan(files, query, plan_of_rows(query, rows));
  Table table = limited(scanned_rows(scan, query), query.limit);
  if (query.columns.empty()) return table;
  std::vector<std::string> columns = query.columns;
  if (!scan.label().empty()) columns.insert(columns.begin(), scan.label());
  return table.select(columns);
}

}  // namespace datafs

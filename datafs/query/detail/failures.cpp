#include "datafs/query/detail/failures.hpp"

#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {
namespace {

bool has_failed(const Table& table, std::size_t column) {
  return has_nan(table.source(column).outline().dtype) && count_failed(table.column(column)) != 0;
}

// Such as "'loss' at seed = 3".
Names failures_in(const Batch& batch) {
  const Table& table = batch.table;
  const Groups runs = find_groups(table, batch.runs);
  Names places;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    if (!has_failed(table, c)) continue;
    const GroupedRows order = order_by_group(runs);
    const Array column = order.arranged(table.column(c));
    for (const RowRange run : order.ranges) {
      if (count_failed(column.slice(run.begin, run.end)) == 0) continue;
      places.push_back(fmt::format("'{}'{}{}", table.source(c).name, batch.runs.empty() ? "" : " at ",
                                   keys_text(table, batch.runs, order.row_at(run.begin))));
    }
  }
  return places;
}

}  // namespace

bool is_read_only_once(const std::string& path) {
  std::error_code ignored;
  return path == "-" || std::filesystem::is_other(path, ignored);
}

void name_failed_runs(Files& files, const Query& query, ScanPlan plan, const Table& result) {
  std::size_t column = 0;
  while (column < result.columns() && !has_failed(result, column)) ++column;
  if (column == result.columns()) return;
  if (std::ranges::any_of(query.paths, is_read_only_once)) return files.warn(stat_has_failed.warning);
  plan.doubts_steps = false;
  plan.needs_runs = plan.is_quiet = true;
  Warnings warnings;
  std::set<std::string> of_path;
  Scan(files, query, std::move(plan)).run([&](Batch& batch) -> Consume {
    return [&, places = failures_in(batch), is_first = batch.is_first, context = batch.warnings.context] {
      if (is_first) of_path.clear();
      for (const std::string& place : places) {
        if (of_path.insert(place).second) warnings.add(stat_has_failed, [&] { return place + context; });
      }
      return true;
    };
  });
  report(warnings, files);
}

}  // namespace datafs::detail

#include "datafs/query/detail/burner.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/stats/detail/sample.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {
namespace {

// `drops` has a number for each run of `order`.
Table without_first(const Table& table, const RunOrder& order, const std::vector<std::size_t>& drops) {
  if (drops.size() <= 1) return table.slice(drops.empty() ? 0 : drops.front(), table.rows());
  std::vector<bool> dropped(table.rows());
  for (std::size_t r = 0; r < drops.size(); ++r) {
    for (std::size_t i = 0; i < drops[r]; ++i) dropped[order.row_at(order.run_starts[r] + i)] = true;
  }
  return table.filter([&](std::size_t row) { return !dropped[row]; });
}

bool only_counts(const Array& arranged, const RunOrder& order) {
  return arranged.cell().empty() &&
         counts_rows(Sample(arranged, {order.run_starts.begin() + 1, order.run_starts.end()}).series());
}

}  // namespace

bool splits_runs(const Table& table, const std::string& key) {
  const std::size_t values = find_groups(table, {key}).first_rows.size();
  return values > 1 && values * values <= table.rows();
}

void Burner::Tally::add(RowRange run, std::size_t drop) {
  ++runs;
  emptied += drop == run.end - run.begin ? 1 : 0;
  rows += run.end - run.begin;
  dropped += drop;
  least = std::min(least, drop);
  most = std::max(most, drop);
}

std::string Burner::Tally::text() const {
  if (runs == 1) return fmt::format("the first {} of {} rows", dropped, rows);
  return fmt::format("the first {} rows of each of {} runs, {} of {} rows in all",
                     least == most ? std::to_string(most) : fmt::format("{} to {}", least, most), runs, dropped, rows);
}

Table Burner::drop_fixed(const Table& table, const Names& runs) {
  run_keys_.insert(runs.begin(), runs.end());
  const RunOrder order = order_by_run(table, find_groups(table, {}), runs);
  std::vector<std::size_t> drops;
  for (const RowRange run : order.runs())
    fixed_.add(run, drops.emplace_back(std::min(asked_.rows, run.end - run.begin)));
  return without_first(table, order, drops);
}

Table Burner::drop_unsettled(const Table& table, const Names& runs, const Names& columns, const Names& named,
                             Warnings& doubts) {
  if (table.rows() == 0) return table;
  run_keys_.insert(runs.begin(), runs.end());
  const RunOrder order = order_by_run(table, find_groups(table, {}), runs);
  const std::vector<RowRange> ranges = order.runs();
  const Reducer burn_in("burn_in");
  const Selector asked(named);
  std::vector<std::size_t> drops(ranges.size());
  for (const std::string& name : columns) {
    const std::size_t column = table.position(name);
    if (table.is_constant(column) || !is_real(table.source(column).outline().dtype)) continue;
    const Array values = order.arranged(table.column(column));
    if (!asked.names(name) && only_counts(values, order)) continue;
    ReduceContext context{.doubts = &doubts};
    context.name = [&](std::size_t run, std::size_t element) {
      return fmt::format("'{}'{}{}", element_name(name, values.cell(), element), runs.empty() ? "" : " at ",
                         keys_text(table, runs, order.row_at(ranges[run].begin)));
    };
    const View<std::int64_t> needed(reduce_ranges(values, ranges, {&burn_in, 1}, context).front());
    for (std::size_t i = 0; i < needed.size(); ++i) {
      std::size_t& drop = drops[i / needed.cell_size()];
      drop = std::max(drop, static_cast<std::size_t>(needed[i]));
    }
  }
  for (std::size_t r = 0; r < ranges.size(); ++r) found_.add(ranges[r], drops[r]);
  return without_first(table, order, drops);
}

std::string Burner::summary() const {
  std::vector<std::string> parts;
  for (const Tally* tally : {&fixed_, &found_}) {
    if (tally->runs != 0) parts.push_back(tally->text());
  }
  if (parts.empty()) return "the burn-in had no rows to drop";
  std::string text = fmt::format("the burn-in dropped {}", fmt::join(parts, ", and then "));
  if (!run_keys_.empty()) text += fmt::format("; runs are told apart by {}", fmt::join(run_keys_, ", "));
  if (fixed_.emptied != 0) text += fmt::format("; that leaves no row of {} of the runs", fixed_.emptied);
  return text;
}

}  // namespace datafs::detail

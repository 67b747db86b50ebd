#include "datafs/query/detail/burn_in.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/stats/detail/sample.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/key_index.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/select.hpp"
#include "datafs/table/detail/spool.hpp"

namespace datafs::detail {
namespace {

// `drops` has a number for each run of `order`.
Table without_first(const Table& table, const GroupedRows& order, const std::vector<std::size_t>& drops) {
  if (drops.size() <= 1) return table.slice(drops.empty() ? 0 : drops.front(), table.rows());
  std::vector<bool> dropped(table.rows());
  for (std::size_t r = 0; r < drops.size(); ++r) {
    for (std::size_t i = 0; i < drops[r]; ++i) dropped[order.row_at(order.ranges[r].begin + i)] = true;
  }
  return table.filter([&](std::size_t row) { return !dropped[row]; });
}

bool only_counts(const Array& run) { return run.cell().empty() && counts_rows(Sample(run).series()); }

}  // namespace

void BurnIn::Tally::add(RowRange run, std::size_t drop) {
  const std::size_t size = run.end - run.begin;
  merge({.runs = 1, .emptied = drop == size ? 1U : 0U, .rows = size, .dropped = drop, .least = drop, .most = drop});
}

void BurnIn::Tally::merge(const Tally& other) {
  runs += other.runs;
  emptied += other.emptied;
  rows += other.rows;
  dropped += other.dropped;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
}

void BurnIn::merge(const BurnIn& other) {
  fixed_.merge(other.fixed_);
  found_.merge(other.found_);
  run_keys_.insert(other.run_keys_.begin(), other.run_keys_.end());
}

std::string BurnIn::Tally::text() const {
  if (runs == 1) return fmt::format("the first {} of {} rows", dropped, rows);
  return fmt::format("the first {} rows of each of {} runs, {} of {} rows in all",
                     least == most ? std::to_string(most) : fmt::format("{} to {}", least, most), runs, dropped, rows);
}

Array BurnIn::rows_after_fixed(const Table& table, const Names& runs, std::size_t rows) {
  run_keys_.insert(runs.begin(), runs.end());
  const Table keys = table.select(runs).loaded_for_slices();
  LargeArray kept(DType::boolean, {table.rows()});
  KeyIndex index;
  std::vector<std::size_t> lengths;
  for (std::size_t first = 0; first < table.rows(); first += batch_rows) {
    const Table batch = keys.slice(first, first + batch_rows);
    const std::vector<std::uint32_t> run_of_row = index.groups_of(key_columns(batch, runs), batch.rows());
    lengths.resize(index.size());
    for (std::size_t row = 0; row < batch.rows(); ++row)
      kept.data<bool>()[first + row] = lengths[run_of_row[row]]++ >= rows;
  }
  for (const std::size_t length : lengths) count_fixed(length, std::min(rows, length));
  return kept.array();
}

Table BurnIn::drop_unsettled(const Table& table, const Names& runs, const Names& columns, const Names& named,
                             Warnings& warnings) {
  if (table.rows() == 0) return table;
  run_keys_.insert(runs.begin(), runs.end());
  const GroupedRows order = rows_by_group(table, runs);
  const Reducer burn_in("burn_in");
  const Selector asked(named);
  std::vector<std::size_t> drops(order.ranges.size());
  for (const std::string& name : columns) {
    const std::size_t column = table.position(name);
    if (table.is_constant(column) || !is_real(table.source(column).outline().dtype)) continue;
    const Array values = order.arranged(table.column(column));
    std::vector<std::size_t> voting;
    std::vector<RowRange> ranges;
    for (std::size_t r = 0; r < order.ranges.size(); ++r) {
      const RowRange run = order.ranges[r];
      if (!asked.names(name) && only_counts(values.slice(run.begin, run.end))) continue;
      voting.push_back(r);
      ranges.push_back(run);
    }
    ReduceContext context{.warnings = &warnings};
    context.name = [&](std::size_t run, std::size_t element) {
      return fmt::format("'{}'{}{}", element_name(name, values.cell(), element), runs.empty() ? "" : " at ",
                         keys_text(table, runs, order.row_at(ranges[run].begin)));
    };
    const View<std::int64_t> needed(reduce_ranges(values, ranges, {&burn_in, 1}, context).front());
    for (std::size_t i = 0; i < needed.size(); ++i) {
      std::size_t& drop = drops[voting[i / needed.cell_size()]];
      drop = std::max(drop, static_cast<std::size_t>(needed[i]));
    }
  }
  for (std::size_t r = 0; r < drops.size(); ++r) found_.add(order.ranges[r], drops[r]);
  return without_first(table, order, drops);
}

std::string BurnIn::summary() const {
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

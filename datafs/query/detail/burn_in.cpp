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

// `drops` has a number for each run of `order`. `steps` are in that order, and are empty if each row is a step.
Table without_first(const Table& table, const GroupedRows& order, std::span<const std::uint32_t> steps,
                    const std::vector<std::size_t>& drops) {
  if (drops.size() <= 1 && steps.empty()) return table.slice(drops.empty() ? 0 : drops.front(), table.rows());
  std::vector<bool> dropped(table.rows());
  for (std::size_t r = 0; r < drops.size(); ++r) {
    const auto [begin, end] = order.ranges[r];
    for (std::size_t i = begin; i < end; ++i)
      dropped[order.row_at(i)] = (steps.empty() ? i - begin : steps[i]) < drops[r];
  }
  return table.filter([&](std::size_t row) { return !dropped[row]; });
}

bool only_counts(const Array& values, RowRange run, const std::optional<Array>& steps) {
  if (!values.cell().empty()) return false;
  Sample sample(values.slice(run.begin, run.end));
  if (steps) sample.take_steps_together(steps->slice(run.begin, run.end));
  return counts_rows(sample.of_steps().series());
}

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
  counts_steps_ = counts_steps_ || other.counts_steps_;
  run_keys_.insert(other.run_keys_.begin(), other.run_keys_.end());
}

std::string BurnIn::Tally::text(std::string_view noun) const {
  if (runs == 1) return fmt::format("the first {} of {} {}", dropped, rows, noun);
  return fmt::format("the first {0} {4} of each of {1} runs, {2} of {3} {4} in all",
                     least == most ? std::to_string(most) : fmt::format("{} to {}", least, most), runs, dropped, rows,
                     noun);
}

Array BurnIn::rows_after_fixed(const Table& table, const RunKeys& keys, std::size_t rows) {
  const Names& runs = keys.runs;
  run_keys_.insert(runs.begin(), runs.end());
  counts_steps_ = keys.has_parts();
  const Table of_keys = table.select(keys.all()).loaded_for_slices();
  LargeArray kept(DType::boolean, {table.rows()});
  KeyIndex index;
  StepCounter counter;
  std::vector<std::size_t> lengths;
  for (std::size_t first = 0; first < table.rows(); first += batch_rows) {
    const Table batch = of_keys.slice(first, first + batch_rows);
    const std::vector<std::uint32_t> run_of_row = index.groups_of(key_columns(batch, runs), batch.rows());
    lengths.resize(index.size());
    const auto steps = counts_steps_ ? counter.steps_of({batch, keys}, run_of_row) : std::vector<std::uint32_t>();
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      std::size_t& length = lengths[run_of_row[row]];
      const std::size_t step = steps.empty() ? length : steps[row];
      length = std::max(length, step + 1);
      kept.data<bool>()[first + row] = step >= rows;
    }
  }
  for (const std::size_t length : lengths) count_fixed(length, std::min(rows, length));
  return kept.array();
}

Table BurnIn::drop_unsettled(const Table& table, const RunKeys& keys, const Names& columns, const Names& named,
                             Warnings& warnings) {
  if (table.rows() == 0) return table;
  const Names& runs = keys.runs;
  counts_steps_ = counts_steps_ || keys.has_parts();
  run_keys_.insert(runs.begin(), runs.end());
  const GroupedRows order = rows_by_group(table, runs);
  const auto steps = keys.has_parts() ? std::optional(order.arranged(step_numbers(table, keys))) : std::nullopt;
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
      if (!asked.names(name) && only_counts(values, run, steps)) continue;
      voting.push_back(r);
      ranges.push_back(run);
    }
    ReduceContext context{.warnings = &warnings, .steps = steps};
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
  const auto numbers = steps ? steps->numbers<std::uint32_t>() : std::span<const std::uint32_t>();
  for (std::size_t r = 0; r < drops.size(); ++r) {
    const auto [begin, end] = order.ranges[r];
    found_.add({0, steps ? std::ranges::max(numbers.subspan(begin, end - begin)) + std::size_t{1} : end - begin},
               drops[r]);
  }
  return without_first(table, order, numbers, drops);
}

std::string BurnIn::summary() const {
  std::vector<std::string> parts;
  for (const Tally* tally : {&fixed_, &found_}) {
    if (tally->runs != 0) parts.push_back(tally->text(counts_steps_ ? "steps" : "rows"));
  }
  if (parts.empty()) return "the burn-in had no rows to drop";
  std::string text = fmt::format("the burn-in dropped {}", fmt::join(parts, ", and then "));
  if (!run_keys_.empty()) text += fmt::format("; runs are told apart by {}", fmt::join(run_keys_, ", "));
  if (fixed_.emptied != 0) text += fmt::format("; that leaves no row of {} of the runs", fixed_.emptied);
  return text;
}

}  // namespace datafs::detail

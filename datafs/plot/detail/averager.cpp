#include "datafs/plot/detail/averager.hpp"

#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/sorting.hpp"

namespace datafs::detail {
namespace {

constexpr const char* calculated_step = "(step)";

}  // namespace

Averager::Averager(Plan plan) : plan_(std::move(plan)), has_warned_(plan_.values.size()) {
  constexpr std::size_t bytes_per_group = 32;  // for its keys, and again for each column
  most_groups_ = budget_of_results() / (bytes_per_group * (1 + plan_.values.size() + plan_.passed_on.size()));
  start();
}

// A band that can warn takes an aggregator for each column, so that a warning is known to be about that one.
void Averager::start() {
  GroupOptions options{.by = plan_.keys, .reducers = {"mean", "count"}, .weight = plan_.weight};
  if (!plan_.band.empty()) options.reducers.emplace_back(plan_.band);
  tells_runs_apart_ = any_is_of_runs(options.reducers);
  aggregators_.clear();
  for (std::size_t v = 0; v < (tells_runs_apart_ ? plan_.values.size() : 1); ++v) {
    options.columns = tells_runs_apart_ ? Names{plan_.values[v]} : plan_.values;
    aggregators_.emplace_back(options);
  }
  if (!plan_.passed_on.empty()) aggregators_.emplace_back(GroupOptions{plan_.keys, {"min", "max"}, plan_.passed_on});
}

void Averager::add(const PlotBatch& batch) {
  const RunKeys runs = run_keys(batch.table, batch.runs, plan_.keys);
  if (!plan_.sorts) return group(batch.table, runs, batch.starts_path);
  const Names names = union_of(union_of(plan_.keys, plan_.values), union_of(plan_.passed_on, {plan_.weight}));
  const Table rows = batch.table.select(names);
  rows_.add(tells_runs_apart_ ? with_runs_numbered(rows, batch, runs) : rows);
}

Table Averager::with_runs_numbered(const Table& rows, const PlotBatch& batch, const RunKeys& runs) {
  if (batch.starts_path) {
    runs_before_path_ += std::exchange(runs_of_path_, {}).size();
    steps_of_path_ = {};
  }
  const std::vector<Part> parts = parts_of(batch.table, runs.runs);
  std::vector<std::size_t> numbers;
  numbers.reserve(parts.size());
  for (const Part& part : parts) numbers.push_back(runs_before_path_ + runs_of_path_.number(part.keys));
  const Table numbered = rows.with_column(calculated_run, column_of_parts(parts, numbers, 0));
  if (!plan_.has_parts) return numbered;
  const auto run_of_row = numbered.column(calculated_run).as<std::vector<std::uint32_t>>();
  return numbered.with_column(calculated_step, steps_of_path_.steps_of({batch.table, runs}, run_of_row));
}

void Averager::group(const Table& rows, const RunKeys& runs, bool starts_path) {
  for (Aggregator& aggregator : aggregators_) aggregator.merge(aggregator.prepare_runs(rows, runs, starts_path));
}

bool Averager::is_full() const { return aggregators_.front().groups() > most_groups_; }

Table Averager::take_groups() {
  Table all;
  for (std::size_t a = 0; a < aggregators_.size(); ++a) {
    Warnings warnings;
    const Table own = aggregators_[a].finish(warnings);
    if (!warnings.empty() && a < has_warned_.size()) has_warned_[a] = true;
    if (a == 0) all = own;
    for (const std::string& name : own.names()) {
      if (!all.contains(name)) all = all.with_column(name, own.column(name));
    }
  }
  start();
  return all;
}

void Averager::finish(const std::function<void(const Table&)>& use) {
  const Table sorted = plan_.sorts ? sorted_in_parts(rows_.finish(), {plan_.keys.begin(), plan_.keys.end()}) : Table();
  for (std::size_t begin = 0; begin < sorted.rows();) {
    // The last group of a batch may go on, so it is left for the next, unless it is the only one.
    const Table batch = sorted.slice(begin, begin + batch_rows).loaded();
    const std::size_t whole_groups = find_groups(batch, plan_.keys).first_rows.back();
    const RunKeys runs{.runs = {calculated_run}, .steps = plan_.has_parts ? Names{calculated_step} : Names()};
    group(whole_groups == 0 ? batch : batch.slice(0, whole_groups), runs, aggregators_.front().groups() == 0);
    begin += whole_groups == 0 ? batch.rows() : whole_groups;
    if (whole_groups != 0) use(take_groups());
  }
  if (aggregators_.front().groups() != 0) use(take_groups());
}

}  // namespace datafs::detail

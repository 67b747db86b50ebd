#include "datafs/plot/detail/averager.hpp"

#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/sorting.hpp"

namespace datafs::detail {

Averager::Averager(Plan plan) : plan_(std::move(plan)), has_warned_(plan_.values.size()) {
  constexpr std::size_t bytes_per_group = 32;  // for its keys, and again for each column
  most_groups_ = budget_of_results() / (bytes_per_group * (1 + plan_.values.size() + plan_.passed_on.size()));
  start();
}

// A band of `mcse` takes an aggregator for each column, so that a warning is known to be about that one.
void Averager::start() {
  GroupOptions options{.by = plan_.keys, .reducers = {"mean", "count"}};
  if (!plan_.band.empty()) options.reducers.emplace_back(plan_.band);
  const bool can_warn = any_is_of_runs(options.reducers);
  aggregators_.clear();
  for (std::size_t v = 0; v < (can_warn ? plan_.values.size() : 1); ++v) {
    options.columns = can_warn ? Names{plan_.values[v]} : plan_.values;
    aggregators_.emplace_back(options);
  }
  if (!plan_.passed_on.empty()) aggregators_.emplace_back(GroupOptions{plan_.keys, {"min", "max"}, plan_.passed_on});
}

void Averager::add(const Table& batch) {
  if (!plan_.sorts) return group(batch);
  rows_.add(batch.select(union_of(union_of(union_of(plan_.keys, {plan_.run}), plan_.values), plan_.passed_on)));
}

void Averager::group(const Table& batch) {
  for (Aggregator& aggregator : aggregators_) aggregator.merge(aggregator.prepare(batch, {plan_.run}, false));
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
    group(whole_groups == 0 ? batch : batch.slice(0, whole_groups));
    begin += whole_groups == 0 ? batch.rows() : whole_groups;
    if (whole_groups != 0) use(take_groups());
  }
  if (aggregators_.front().groups() != 0) use(take_groups());
}

}  // namespace datafs::detail

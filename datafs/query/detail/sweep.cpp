// Each path is reduced to the partial results of its units, and let go of. Rows are held only for `rhat`, and for
// reducers that cannot be merged.
#include "datafs/query/detail/sweep.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/query/detail/advice.hpp"
#include "datafs/query/detail/derive.hpp"
#include "datafs/query/detail/pool.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/grouping.hpp"
#include "datafs/table/detail/partials.hpp"

namespace datafs::detail {
namespace {

using Names = std::vector<std::string>;

// Keys of the sweep's own making.
constexpr const char* all_key = "(all)";
constexpr const char* run_key = "(run)";
constexpr const char* block_key = "(block)";

const Caveat one_unit = {"a group has only one unit, so it has no error", nullptr};

Names united(Names names, const Names& more) {
  for (const std::string& name : more) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

bool is_rhat(const Reducer& reducer) { return reducer.definition().built_in == "rhat"; }

class Sweep {
 public:
  Sweep(Files& files, const Query& query, const StatsQuery& stats)
      : files_(files),
        query_(query),
        stats_(stats),
        reader_(files, query,
                {.by = stats.by,
                 .over = stats.over,
                 .runs = stats.runs,
                 .keeps_runs = true,
                 .takes_all = !stats.reducers.empty(),
                 .aligned = true,
                 .reduces = true}),
        advice_(stats) {}

  Table result() {
    reader_.open(0);
    derivations_.emplace(stats_.derive, [&](const std::string& name) { return reader_.has(name); });
    reader_.measure_also(derivations_->columns());
    for (std::size_t i = 0; i < query_.paths.size(); ++i) {
      const Table table = i == 0 ? reader_.take() : reader_.read(i);
      if (i == 0) plan(table);
      add(table, query_.paths[i]);
    }
    reader_.finish();
    advice_.report(files_, query_);
    return finish();
  }

 private:
  void plan(const Table& first) {
    if (reader_.labelled()) label_ = unused_name(source_column, {&first, 1});
    const auto with_label = [&](const Names& keys) {
      const bool means_both = label_.starts_with('_') && std::ranges::count(keys, source_column) != 0;
      return means_both ? united({label_}, keys) : keys;
    };
    units_.by = stats_.by.empty() ? Names{all_key} : with_label(stats_.by);
    over_ = with_label(stats_.over);
    units_.are_blocks = over_.empty();
    units_.keys =
        united(united(units_.by, derivations_->constants()), units_.are_blocks ? Names{run_key, block_key} : over_);
    units_.runs = {run_key};
    partials_.emplace(GroupOptions{units_.keys, {"mean"}, query_.columns});
    partials_->reduces_columns = !units_.are_blocks && !stats_.reducers.empty();
    std::vector<Reducer> of_rows = stats_.reducers;
    if (!units_.are_blocks) std::erase_if(of_rows, std::not_fn(is_rhat));
    if (!of_rows.empty())
      pool_.emplace(GroupOptions{units_.by, of_rows, query_.columns, units_.are_blocks ? stats_.runs : over_}, files_);
  }

  void add(const Table& read, const std::string& path) {
    const Names needed = united(united(stats_.by, over_), united(stats_.runs, derivations_->constants()));
    Table table = with_keys(read, needed, label_, path);
    if (stats_.by.empty()) table = table.with_column(all_key, "");
    derivations_->check_constants(table, stats_.by);
    for (std::size_t c = 0; c < read.columns(); ++c)
      metadata_.try_emplace(read.source(c).name, read.source(c).shared_meta);
    if (pool_) pool_->add(table);
    if (units_.are_blocks) advice_.look_at(table, stats_.by, query_.columns);
    Names arguments;
    if (!stats_.derive.empty()) {
      const Names runs = united(united(units_.by, over_), run_columns(table, stats_.runs));
      arguments = derivations_->add_arguments(table, runs);
      if (units_.are_blocks || derivations_->needs_rows()) table = with_runs_and_blocks(table, runs);
    }
    partials_->add(table, arguments);
    if (!derivations_->needs_rows()) return;
    const Names kept = united(united(units_.keys, units_.runs), derivations_->columns());
    held_.push_back(with_keys(table, kept, "", {}).select(kept).loaded());
  }

  Table with_runs_and_blocks(const Table& table, const Names& runs) {
    constexpr std::size_t blocks_in_a_run = 256;
    const RunOrder order = order_by_run(table, find_groups(table, runs), {});
    std::vector<std::int64_t> run_of_row(table.rows());
    std::vector<std::int64_t> block_of_row(table.rows());
    for (const auto [begin, end] : order.groups.ranges) {
      for (std::size_t i = begin; i < end; ++i) {
        run_of_row[order.row_at(i)] = runs_so_far_;
        block_of_row[order.row_at(i)] = static_cast<std::int64_t>((i - begin) * blocks_in_a_run / (end - begin));
      }
      ++runs_so_far_;
    }
    return table.with_column(run_key, std::move(run_of_row)).with_column(block_key, std::move(block_of_row));
  }

  Table finish() {
    units_.partials = partials_->merged();
    derivations_->check_constants(units_.partials, stats_.by);
    const Groups groups = find_groups(units_.partials, units_.by);
    units_.order = order_by_run(units_.partials, groups, units_.are_blocks ? units_.runs : Names());
    units_.rows = stack_keyed(held_, units_.keys);
    const Table firsts = units_.partials.take(groups.first_rows);
    const auto place = [&](std::size_t g) { return stats_.by.empty() ? "" : " at " + keys_text(firsts, stats_.by, g); };
    for (std::size_t g = 0; g < firsts.rows(); ++g) {
      if (const RowRange units = units_.order.groups.ranges[g]; units.end - units.begin != 1) continue;
      doubts_.add(one_unit,
                  [&] { return (units_.are_blocks ? "one row" : "only " + keys_text(firsts, over_, g)) + place(g); });
    }

    std::vector<Pinned> values;
    for (const std::string& key : stats_.by.empty() ? Names() : units_.by)
      values.push_back(with_metadata(Pinned::value(key, firsts.column(key)), key));
    add_statistics(values);
    std::ranges::move(derivations_->results(units_, doubts_, place), std::back_inserter(values));
    doubts_.report([&](const std::string& message) { files_.warn(message); });
    return Table::of_values(std::move(values));
  }

  void add_statistics(std::vector<Pinned>& values) {
    const Table of_rows = pool_ ? pool_->result(doubts_) : Table();
    const auto add = [&](const Table& from, const std::string& column, const std::string& name) {
      values.push_back(with_metadata(Pinned::value(name, from.column(name)), name.ends_with("/mean") ? column : ""));
    };
    if (units_.are_blocks) {
      for (std::size_t c = units_.by.size(); c < of_rows.columns(); ++c)
        add(of_rows, Path(of_rows.source(c).name).parent_path().string(), of_rows.source(c).name);
      return;
    }
    for (const std::string& column : partials_->columns(files_)) {
      if (column == run_key || column == block_key) continue;
      const Table of_units = across_units(column);
      for (const Reducer& reducer : stats_.reducers)
        add(is_rhat(reducer) ? of_rows : of_units, column, column + '/' + reducer.name());
    }
  }

  Table across_units(const std::string& column) {
    const Names keys = united(units_.by, over_);
    const Table means = final_results(units_.partials, {keys, {"mean"}, {column}});
    std::vector<Reducer> reducers = stats_.reducers;
    std::erase_if(reducers, is_rhat);
    const Table units =
        std::ranges::count(keys, column) != 0 ? means : means.with_column(column, means.column(keys.size()));
    return group_with_doubts(units, {units_.by, reducers, {column}}, doubts_);
  }

  Pinned with_metadata(Pinned value, const std::string& column) const {
    if (const auto found = metadata_.find(column); found != metadata_.end()) value.shared_meta = found->second;
    return value;
  }

  Files& files_;
  const Query& query_;
  const StatsQuery& stats_;
  TableReader reader_;
  Advice advice_;
  Doubts doubts_;
  std::optional<Derivations> derivations_;
  std::string label_;
  Names over_;
  Units units_;
  std::optional<PartialPool> partials_;
  std::optional<Pool> pool_;
  std::vector<Table> held_;
  std::int64_t runs_so_far_ = 0;
  std::map<std::string, std::shared_ptr<const Meta>> metadata_;
};

}  // namespace

Table sweep_stats(Files& files, const Query& query, const StatsQuery& stats) {
  const DefaultFloats floats;
  for (const Reducer& reducer : stats.reducers) {
    const std::string_view name = reducer.definition().built_in;
    if (stats.over.empty() || (name != "tau" && name != "ess" && name != "burn_in")) continue;
    files.warn(
        fmt::format("with StatsQuery::over, '{}' is of the units' means; leave that out for the rows' own", name));
  }
  return Sweep(files, query, stats).result();
}

}  // namespace datafs::detail

// Each path is reduced to the partial results of its units, and let go of. Rows are held only for `rhat`, and for
// reducers that cannot be merged. Units that end with their path are not held either, unless a jackknife needs them.
#include "datafs/query/detail/sweep.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "datafs/base/default_floats.hpp"
#include "datafs/query/detail/advice.hpp"
#include "datafs/query/detail/derive.hpp"
#include "datafs/query/detail/pool.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/grouping.hpp"
#include "datafs/table/detail/partials.hpp"
#include "datafs/table/detail/trailing_gap.hpp"

namespace datafs::detail {
namespace {

using Names = std::vector<std::string>;

// Keys of the sweep's own making.
constexpr const char* all_key = "(all)";
constexpr const char* run_key = "(run)";
constexpr const char* block_key = "(block)";
constexpr const char* unit_key = "(unit)";

const Caveat run_ends_in_nan = {"a run ends in NaN, and counts only with the numbers that it has", nullptr};
const Caveat one_unit = {"a group has only one unit, so it has no error", nullptr};

Names united(Names names, const Names& more) {
  std::unordered_set<std::string> taken(names.begin(), names.end());
  for (const std::string& name : more) {
    if (taken.insert(name).second) names.push_back(name);
  }
  return names;
}

std::string expressions_of(const std::vector<Query::Calculation>& calculations) {
  std::string all;
  for (const Query::Calculation& calculation : calculations) all += calculation.expression + ' ';
  return all;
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
                 .runs = query.runs,
                 .keeps_runs = true,
                 .follows_runs = stats.over.empty(),
                 .takes_all = !stats.reducers.empty(),
                 .aligned = true,
                 .reduces = true,
                 .expressions = expressions_of(stats.derive)}),
        advice_(stats) {}

  Table result() {
    reader_.open(0);
    derivations_.emplace(stats_.derive, [&](const std::string& name) { return reader_.has(name); });
    reader_.measure_also(derivations_->columns(), derivations_->reduced_alone());
    for (std::size_t i = 0; i < query_.paths.size(); ++i) {
      const Table table = (i == 0 ? reader_.take() : reader_.read(i)).loaded();
      if (i == 0) plan(table);
      look_for_endings(table, query_.paths[i]);
      add(table, shows_label_ ? Array(query_.paths[i]) : Array(static_cast<std::uint32_t>(i)));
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
    const Names shown = united(united(stats_.by, query_.columns), derivations_->columns());
    shows_label_ = std::ranges::any_of(shown, is_source_name) || (units_.are_blocks && query_.columns.empty());
    units_end_with_path_ = stats_.derive.empty() && std::ranges::count(over_, label_) != 0;
    partials_.emplace(GroupOptions{units_.keys, {"mean"}, query_.columns});
    partials_->reduces_columns = !units_.are_blocks && !stats_.reducers.empty();
    unit_counts_.emplace(GroupOptions{units_.by, {"count"}, {unit_key}});
    GroupOptions of_rows{units_.by, {}, query_.columns, units_.are_blocks ? query_.runs : over_};
    GroupOptions of_units{units_.by, {}, {unit_key}};
    for (const Reducer& reducer : stats_.reducers)
      (units_.are_blocks || is_rhat(reducer) ? of_rows : of_units).reducers.push_back(reducer);
    if (!of_rows.reducers.empty()) rows_.emplace(of_rows, files_);
    if (!of_units.reducers.empty()) unit_means_.emplace(of_units, files_);
  }

  void look_for_endings(const Table& table, const std::string& path) {
    if (table.rows() == 0 || stats_.over.empty()) return;
    const Table last_row = table.slice(table.rows() - 1, table.rows());
    for (std::size_t c = 0; c < table.columns(); ++c) {
      const Pinned& column = table.source(c);
      if (table.is_constant(c) || !is_real(column.outline().dtype)) continue;
      if (!last_row.column(c).is_missing(0)) continue;
      const TrailingGap gap = trailing_gap(table.observations(c));
      if (gap.is_an_ending() || gap.length() == table.rows())
        doubts_.add(run_ends_in_nan, [&] { return fmt::format("'{}' in {}", column.name, path); });
    }
  }

  void add(const Table& read, const Array& path) {
    const Names needed = united(united(stats_.by, over_), united(query_.runs, derivations_->constants()));
    Table table = with_keys(read, needed, label_, path);
    if (stats_.by.empty()) table = table.with_column(all_key, "");
    derivations_->check_constants(table, stats_.by);
    for (std::size_t c = 0; c < read.columns(); ++c)
      metadata_.try_emplace(read.source(c).name, read.source(c).shared_meta);
    if (rows_) rows_->add(table);
    if (units_.are_blocks) advice_.look_at(table, stats_.by, query_.columns);
    Names arguments;
    if (!stats_.derive.empty()) {
      const Names runs = united(united(units_.by, over_), run_columns(table, query_.runs));
      arguments = derivations_->add_arguments(table, runs);
      if (units_.are_blocks || derivations_->needs_rows()) table = with_runs_and_blocks(table, runs);
    }
    partials_->add(table, arguments);
    if (units_end_with_path_) add_units(partials_->take());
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

  // Each column's means go by the name `(unit)/NAME`, since it may be a key too.
  void add_units(const Table& partials) {
    const Names keys = united(units_.by, units_.are_blocks ? Names() : over_);
    unit_counts_->add(partials.select(units_.by).with_column(unit_key, 1));
    if (!unit_means_) return;
    const Names columns = columns_of_partials(partials);
    const Table results = final_results(partials, {{}, {"mean"}, columns});
    std::vector<Pinned> means = key_values(partials, keys);
    for (std::size_t c = 0; c < columns.size(); ++c)
      means.push_back(Pinned::value(fmt::format("{}/{}", unit_key, columns[c]), results.column(c)));
    unit_means_->add(Table::of_values(std::move(means)));
  }

  Table finish() {
    if (!units_end_with_path_) {
      units_.partials = partials_->take();
      derivations_->check_constants(units_.partials, stats_.by);
      add_units(units_.partials);
    }
    const Table groups = final_results(unit_counts_->take(), {units_.by, {"count"}, {unit_key}});
    const auto place = [&](std::size_t g) { return stats_.by.empty() ? "" : " at " + keys_text(groups, stats_.by, g); };
    const View<std::int64_t> counts(groups.column(units_.by.size()));
    for (std::size_t g = 0; g < groups.rows(); ++g) {
      if (counts[g] != 1) continue;
      doubts_.add(one_unit, [&] {
        return fmt::format("one {}{}", fmt::join(over_.empty() ? Names{"row"} : stats_.over, " and "), place(g));
      });
    }

    std::vector<Pinned> values;
    for (const std::string& key : stats_.by.empty() ? Names() : units_.by)
      values.push_back(with_metadata(Pinned::value(key, groups.column(key)), key));
    add_statistics(values);
    if (!stats_.derive.empty()) {
      units_.order = order_by_run(units_.partials, find_groups(units_.partials, units_.by),
                                  units_.are_blocks ? units_.runs : Names());
      units_.rows = stack_keyed(std::exchange(held_, {}), units_.keys);
      std::ranges::move(derivations_->results(units_, doubts_, place), std::back_inserter(values));
    }
    doubts_.report([&](const std::string& message) { files_.warn(message); });
    return Table::of_values(std::move(values));
  }

  void add_statistics(std::vector<Pinned>& values) {
    const Table of_rows = rows_ ? rows_->result(doubts_) : Table();
    const auto add = [&](const std::string& name, const Array& result) {
      const std::string column = name.ends_with("/mean") ? name.substr(0, name.rfind('/')) : "";
      values.push_back(with_metadata(Pinned::value(name, result), column));
    };
    if (units_.are_blocks) {
      for (std::size_t c = units_.by.size(); c < of_rows.columns(); ++c) add(of_rows.source(c).name, of_rows.column(c));
      return;
    }
    Names columns = partials_->columns(files_);
    std::erase_if(columns, [](const std::string& name) { return name == run_key || name == block_key; });
    const Table of_units = unit_means_ && !columns.empty() ? unit_means_->result(doubts_) : Table();
    for (const std::string& column : columns) {
      for (const Reducer& reducer : stats_.reducers) {
        const std::string name = column + '/' + reducer.name();
        add(name, is_rhat(reducer) ? of_rows.column(name) : of_units.column(fmt::format("{}/{}", unit_key, name)));
      }
    }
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
  Warnings doubts_;
  std::optional<Derivations> derivations_;
  std::string label_;
  Names over_;
  Units units_;
  bool shows_label_ = false;  // or else a number will do, which costs less
  bool units_end_with_path_ = false;
  std::optional<PartialPool> partials_, unit_counts_;
  std::optional<Pool> rows_, unit_means_;
  std::vector<Table> held_;
  std::int64_t runs_so_far_ = 0;
  std::map<std::string, std::shared_ptr<const Meta>> metadata_;
};

}  // namespace

Table sweep_stats(Files& files, const Query& query, const StatsQuery& stats) {
  const DefaultFloats floats;
  constexpr std::array<std::string_view, 6> meant_for_rows = {"tau", "ess",       "burn_in",
                                                              "sum", "nan_ratio", "zero_ratio"};
  for (const Reducer& reducer : stats.reducers) {
    const std::string_view name = reducer.definition().built_in;
    if (stats.over.empty() || std::ranges::count(meant_for_rows, name) == 0) continue;
    files.warn(
        fmt::format("with StatsQuery::over, '{}' is of the units' means; leave that out for the rows' own", name));
  }
  return Sweep(files, query, stats).result();
}

}  // namespace datafs::detail

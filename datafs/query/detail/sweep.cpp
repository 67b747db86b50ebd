// One aggregator reduces the rows to units, and another the units to groups. Units that end with their path are not
// held, unless a jackknife needs them.
#include "datafs/query/detail/sweep.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/derive.hpp"
#include "datafs/query/detail/path_aggregator.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/partials.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/trailing_gap.hpp"

namespace datafs::detail {
namespace {

// Keys of the sweep's own making.
constexpr const char* all_key = "(all)";
constexpr const char* run_key = "(run)";
constexpr const char* block_key = "(block)";
constexpr const char* unit_key = "(unit)";
constexpr const char* one_key = "(one)";

const Caveat run_ends_in_nan = {"a run ends in NaN, and counts only with the numbers that it has", nullptr};
const Caveat one_unit = {"a group has only one unit, so it has no error", nullptr};

ScanPlan plan_of_sweep(const Query& query, const StatsQuery& stats) {
  ScanPlan plan{.columns = query.columns,
                .takes_all = !stats.reducers.empty(),
                .by = stats.by,
                .over = stats.over,
                .needs_runs = stats.over.empty() || !stats.derive.empty(),
                .aligned = true,
                .reduces = true,
                .needs_length = !stats.derive.empty() && stats.over.empty()};
  for (const Query::Calculation& derived : stats.derive) plan.expressions.push_back(derived.expression);
  return plan;
}

Table with_missing_columns(Table table, const Names& names) {
  for (const std::string& name : names) {
    if (!table.contains(name)) table = table.with_column(name, std::numeric_limits<float>::quiet_NaN());
  }
  return table;
}

Table with_runs_and_blocks(const Batch& batch, const Names& runs) {
  constexpr std::size_t blocks_in_a_run = 256;
  const Table& table = batch.table;
  const GroupedRows order = rows_by_group(table, runs);
  std::vector<std::uint64_t> run_of_row(table.rows());
  std::vector<std::uint8_t> block_of_row(table.rows());
  std::uint64_t run = std::uint64_t{batch.path} << 32;
  for (const auto [begin, end] : order.ranges) {
    const std::size_t length = std::max(batch.rows_of_path, end - begin);
    for (std::size_t i = begin; i < end; ++i) {
      run_of_row[order.row_at(i)] = run;
      block_of_row[order.row_at(i)] =
          static_cast<std::uint8_t>((batch.rows_before + i - begin) * blocks_in_a_run / length);
    }
    ++run;
  }
  return table.with_column(run_key, std::move(run_of_row)).with_column(block_key, std::move(block_of_row));
}

void look_for_endings(const Table& table, const std::string& path, Warnings& warnings) {
  if (table.rows() == 0) return;
  const Table last_row = table.slice(table.rows() - 1, table.rows());
  Warnings found;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Pinned& column = table.source(c);
    if (table.is_constant(c) || !is_real(column.outline().dtype) || !last_row.column(c).is_missing(0)) continue;
    const TrailingGap gap = trailing_gap(table.observations(c));
    if (gap.is_an_ending() || gap.length() == table.rows())
      found.add(run_ends_in_nan, [&] { return fmt::format("'{}' in {}", column.name, path); });
  }
  warnings.merge(found);
}

// A mean has the unit and the hints of its column, but not the role.
Pinned statistic(const Aggregated::Column& column, const Reducer& reducer, Array values) {
  Pinned value = Pinned::value(column.name + '/' + reducer.name(), std::move(values));
  if (reducer.name() != "mean" || !column.meta) return value;
  Meta meta = *column.meta;
  for (const std::string_view key : {role_key, of_key}) meta.erase(key);
  value.set_meta(std::move(meta));
  return value;
}

bool is_rhat(const Reducer& reducer) { return reducer.definition().built_in == "rhat"; }

class Sweep {
 public:
  Sweep(Files& files, const Query& query, const StatsQuery& stats, Advice& advice)
      : files_(files),
        query_(query),
        stats_(stats),
        advice_(advice),
        scan_(files, query, plan_of_sweep(query, stats)),
        derivations_(stats.derive, [this](const std::string& name) { return scan_.has(name); }),
        by_(stats.by.empty() ? Names{all_key} : with_label(stats.by)),
        over_(with_label(stats.over)),
        unit_keys_(
            union_of(union_of(by_, derivations_.constants()), over_.empty() ? Names{run_key, block_key} : over_)),
        rows_({by_, reducers_of_rows(true), query.columns}),
        units_(options_of_units()),
        units_of_path_(options_of_units(), warnings_),
        unit_means_({by_, reducers_of_rows(false), {unit_key}}),
        unit_counts_({by_, {"count"}, {one_key}}) {
    ScanPlan& plan = scan_.plan();
    plan.keys = plan.measured = derivations_.columns();
    plan.whole_paths = derivations_.needs_rows() || derivations_.looks_along_rows();
    plan.reduced_alone = derivations_.reduced_alone();
  }

  Table result() {
    scan_.run([this](Batch& batch) { return advice_.look_at(batch, prepare(batch)); });
    Table table = finish();
    report(warnings_, files_);
    return table;
  }

 private:
  // Where the paths have a `source` of their own, that name means both.
  Names with_label(const Names& keys) const {
    const bool means_both = scan_.label().starts_with('_') && is_among(keys, source_column);
    return means_both ? union_of({scan_.label()}, keys) : keys;
  }

  // Those that take the rows, or else those that take the units' means.
  std::vector<Reducer> reducers_of_rows(bool of_rows) const {
    std::vector<Reducer> chosen = stats_.reducers;
    std::erase_if(chosen, [&](const Reducer& reducer) { return (over_.empty() || is_rhat(reducer)) != of_rows; });
    return chosen;
  }

  GroupOptions options_of_units() const {
    GroupOptions options{unit_keys_, stats_.derive.empty() ? std::vector<Reducer>() : moment_reducers()};
    options.reducers.insert(options.reducers.begin(), "mean");
    const bool averages_columns = !over_.empty() && !stats_.reducers.empty();
    if (averages_columns && query_.columns.empty()) return options;
    options.columns = union_of(averages_columns ? query_.columns : Names{unit_key}, derivations_.arguments());
    return options;
  }

  bool units_end_with_paths() const { return stats_.derive.empty() && is_among(over_, scan_.label()); }

  Consume prepare(Batch& batch) {
    Table& table = batch.table;
    if (batch.is_last && !over_.empty()) look_for_endings(table, query_.paths[batch.path], batch.warnings);
    if (stats_.by.empty()) table = table.with_column(all_key, "");
    table = with_missing_columns(table, union_of(union_of(by_, over_), derivations_.constants()));
    std::optional<Aggregator::Partial> of_rows;
    if (takes_rows_) of_rows = rows_.prepare(table, over_.empty() ? batch.runs : over_, batch.is_first);
    const Table held = stats_.derive.empty() ? Table() : add_what_formulas_need(batch);
    Consume use_units = [this, partial = units_end_with_paths() ? Aggregator::Partial() : units_.prepare(table)] {
      units_.merge(partial);
      return true;
    };
    if (units_end_with_paths())
      use_units = units_of_path_.prepare(batch, [this](const Aggregated& units) { return prepare_units(units); });
    return [this, of_rows = std::move(of_rows), held, use_units = std::move(use_units)] {
      if (of_rows) rows_.merge(*of_rows);
      if (held.columns() != 0) held_.push_back(held);
      return use_units();
    };
  }

  // Returns the rows that the jackknife needs, if it needs any.
  Table add_what_formulas_need(Batch& batch) const {
    Table& table = batch.table;
    derivations_.check_constants(table, stats_.by);
    const Names runs = union_of(union_of(by_, over_), batch.runs);
    derivations_.add_arguments(table, runs);
    if (over_.empty() || derivations_.needs_rows()) table = with_runs_and_blocks(batch, runs);
    if (!derivations_.needs_rows()) return {};
    const Names kept = union_of(union_of(unit_keys_, {run_key}), derivations_.columns());
    return copy_of_rows(with_missing_columns(table, kept).select(kept));
  }

  // Each column's means go by the name `(unit)/NAME`, since it may be a key too.
  Consume prepare_units(const Aggregated& units) {
    std::vector<Pinned> values = units.keys;
    values.push_back(Pinned::value(one_key, 1));
    const Names own = union_of({run_key, block_key}, derivations_.arguments());
    for (const auto& [name, meta, results] : units.columns) {
      if (is_among(own, name)) continue;
      values.emplace_back(Pinned::value(fmt::format("{}/{}", unit_key, name), results.front())).shared_meta = meta;
    }
    const Table table = Table::of_values(std::move(values));
    const Names runs =
        any_is_of_runs(stats_.reducers) ? run_columns(table.select(unit_keys_), {query_.runs, query_.index}) : Names();
    Aggregator::Partial means = unit_means_.prepare(table, runs);
    for (const std::string& name : units.unsuited) means.unsuited.push_back(fmt::format("{}/{}", unit_key, name));
    return [this, counts = unit_counts_.prepare(table), means = std::move(means)] {
      unit_counts_.merge(counts);
      unit_means_.merge(means);
      return true;
    };
  }

  Table finish() {
    Table partials;
    if (!units_end_with_paths()) {
      const Aggregated units = units_.results(warnings_);
      prepare_units(units)();
      partials = units.wide(options_of_units().reducers);
      derivations_.check_constants(partials, stats_.by);
    }
    const Aggregated counts = unit_counts_.results(warnings_);
    const Table groups = counts.wide(std::array{Reducer("count")});
    const auto place = [&](std::size_t g) { return stats_.by.empty() ? "" : " at " + keys_text(groups, stats_.by, g); };
    const View<std::int64_t> units_of_group(groups.column(by_.size()));
    for (std::size_t g = 0; g < groups.rows(); ++g) {
      if (units_of_group[g] != 1) continue;
      warnings_.add(one_unit, [&] {
        return fmt::format("one {}{}", fmt::join(over_.empty() ? Names{"row"} : stats_.over, " and "), place(g));
      });
    }
    std::vector<Pinned> values = stats_.by.empty() ? std::vector<Pinned>() : counts.keys;
    add_statistics(values);
    if (!stats_.derive.empty()) {
      const Units units{partials, unit_keys_, by_, over_.empty(), stack_keyed(std::exchange(held_, {}), unit_keys_),
                        run_key};
      std::ranges::move(derivations_.results(units, warnings_, place), std::back_inserter(values));
    }
    return Table::of_values(std::move(values));
  }

  void add_statistics(std::vector<Pinned>& values) {
    const Aggregated of_rows = takes_rows_ ? rows_.results(warnings_) : Aggregated();
    const Aggregated of_units = unit_means_.results(warnings_, std::string_view(unit_key).size() + 1);
    for (const Aggregated::Column& column : over_.empty() ? of_rows.columns : of_units.columns) {
      std::size_t from_rows = 0, from_units = 0;
      for (const Reducer& reducer : stats_.reducers) {
        const bool is_of_rows = over_.empty() || is_rhat(reducer);
        const Array& result =
            is_of_rows
                ? std::ranges::find(of_rows.columns, column.name, &Aggregated::Column::name)->results[from_rows++]
                : column.results[from_units++];
        values.push_back(statistic(column, reducer, result));
      }
    }
  }

  Files& files_;
  const Query& query_;
  const StatsQuery& stats_;
  Advice& advice_;
  Warnings warnings_;
  Scan scan_;
  Derivations derivations_;
  Names by_, over_, unit_keys_;
  bool takes_rows_ = !reducers_of_rows(true).empty();
  Aggregator rows_, units_;
  PathAggregator units_of_path_;
  Aggregator unit_means_, unit_counts_;
  std::vector<Table> held_;
};

}  // namespace

Table sweep_stats(Files& files, const Query& query, const StatsQuery& stats, Advice& advice) {
  constexpr std::array<std::string_view, 8> meant_for_rows = {"tau",       "ess",        "burn_in", "sum",
                                                              "nan_ratio", "zero_ratio", "first",   "last"};
  for (const Reducer& reducer : stats.reducers) {
    const std::string_view name = reducer.definition().built_in;
    if (stats.over.empty() || std::ranges::count(meant_for_rows, name) == 0) continue;
    files.warn(
        fmt::format("with StatsQuery::over, '{}' is of the units' means; leave that out for the rows' own", name));
  }
  return Sweep(files, query, stats, advice).result();
}

}  // namespace datafs::detail

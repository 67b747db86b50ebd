// One aggregator reduces the rows to units, and another the units to groups. Units that end with their path are not
// held. A third reduces the rows to the blocks of a jackknife.
#include "datafs/query/detail/sweep.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/derive.hpp"
#include "datafs/query/detail/failures.hpp"
#include "datafs/query/detail/path_aggregator.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/partials.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

// Keys of the sweep's own making.
constexpr const char* all_key = "(all)";
constexpr const char* run_key = calculated_run;
constexpr const char* block_key = "(block)";
constexpr const char* unit_key = "(unit)";
constexpr const char* one_key = "(one)";

constexpr const char* own_key = "(own)";

const Caveat one_unit = {"a group has only one unit, so it has no spread between them", nullptr};

ScanPlan plan_of_sweep(const Query& query, const StatsQuery& stats) {
  ScanPlan plan{.columns = query.columns,
                .takes_all = !stats.reducers.empty(),
                .by = stats.by,
                .over = stats.over,
                .needs_runs = !query.flatten,
                .doubts_runs = stats.over.empty(),
                .doubts_steps = true,
                .doubts_settings = true,
                .aligned = true,
                .reduces = true};
  for (const Query::Calculation& derived : stats.derive) plan.expressions.push_back(derived.expression);
  return plan;
}

Table with_missing_columns(Table table, const Names& names) {
  for (const std::string& name : names) {
    if (!table.contains(name)) table = table.with_column(name, std::numeric_limits<float>::quiet_NaN());
  }
  return table;
}

// Many runs need fewer blocks, since the spread between them is known well. A batch of a long path does not show how
// long its runs are, unless the path is one run. So such a path is cut as a whole, and more finely. A path that has
// parts is one batch, and is cut between its steps.
Table with_runs_and_blocks(const Batch& batch, const RunKeys& of_runs, const Query& query) {
  constexpr std::size_t blocks_in_all = 65536, least_blocks = 8, most_in_a_run = 256;
  const Table& table = batch.table;
  const Names& runs = of_runs.runs;
  const GroupedRows order = rows_by_group(table, runs);
  const auto steps = of_runs.has_parts() ? step_numbers(table, of_runs) : std::vector<std::uint32_t>();
  const bool is_long = batch.rows_of_path != 0;
  const auto is_constant = [&](const std::string& name) { return table.is_constant(table.position(name)); };
  const bool knows_lengths = !is_long || (query.where.empty() && std::ranges::all_of(runs, is_constant));
  const std::size_t share = blocks_in_all / std::bit_ceil(query.paths.size() * order.ranges.size());
  const std::size_t blocks = std::clamp(share, least_blocks, knows_lengths ? most_in_a_run : blocks_in_all / 4);
  std::vector<std::uint64_t> run_of_row(table.rows()), block_of_row(table.rows());
  for (const auto [begin, end] : order.ranges) {
    const std::string keys = is_long ? keys_text(table, runs, order.row_at(begin)) : std::to_string(begin);
    const std::uint64_t run = std::hash<std::string>()(fmt::format("{} {}", batch.path, keys)) >> 1;
    const auto step_at = [&, first = begin](std::size_t i) {
      return steps.empty() ? i - first : steps[order.row_at(i)];
    };
    std::size_t length = batch.rows_of_path;
    for (std::size_t i = begin; !is_long && i < end; ++i) length = std::max(length, step_at(i) + 1);
    const double per_row = static_cast<double>(blocks) / static_cast<double>(length);
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t row = order.row_at(i);
      const auto place = static_cast<double>(is_long ? batch.rows_before + row : step_at(i)) + 0.5;
      run_of_row[row] = run;
      block_of_row[row] = static_cast<std::uint64_t>(place * per_row) * (blocks_in_all / blocks);
    }
  }
  const Table cut = table.with_column(run_key, std::move(run_of_row)).with_column(block_key, std::move(block_of_row));
  return of_runs.has_parts() ? cut.with_column(Blocks::step, steps) : cut;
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

// Across units, `err` is their `sem` unless their own errors give more.
Array larger_error(const Array& between, const Array& sum_of_own_squares, const Array& count) {
  const View<double> spread(between), own(sum_of_own_squares), units(count.astype(DType::float64));
  std::vector<double> errors(spread.size());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const double from_own = own[i] > 0 ? std::sqrt(own[i]) / units[i] : NAN;
    errors[i] = is_failed(spread[i]) ? spread[i] : std::fmax(spread[i], from_own);
  }
  return Array(std::move(errors)).reshaped(spread.shape());
}

class Sweep {
 public:
  Sweep(Files& files, const Query& query, const StatsQuery& stats)
      : files_(files),
        query_(query),
        stats_(stats),
        scan_(files, query, plan_of_sweep(query, stats)),
        derivations_(
            stats.derive, [this](const std::string& name) { return scan_.has(name); }, scan_.weight()),
        by_(stats.by.empty() ? Names{all_key} : with_label(stats.by)),
        over_(with_label(stats.over)),
        unit_keys_(union_of(by_, over_)),
        block_keys_(union_of(union_of(unit_keys_, derivations_.constants()), {run_key, block_key})),
        rows_({.by = by_,
               .reducers = reducers_of_rows(),
               .columns = query.columns,
               .runs = over_,
               .weight = scan_.weight()}),
        units_(options_of_units()),
        units_of_path_(options_of_units(), of_units_warnings_),
        blocks_({.by = block_keys_,
                 .reducers = moment_reducers(!scan_.weight().empty()),
                 .columns = union_of({unit_key}, derivations_.arguments()),
                 .weight = scan_.weight()}),
        unit_means_({by_, reducers_of_units(), {unit_key}}),
        unit_errors_({by_, {"sum", "count"}, {own_key}}),
        unit_counts_({by_, {"count"}, {one_key}}) {
    ScanPlan& plan = scan_.plan();
    plan.keys = plan.measured = derivations_.columns();
    plan.whole_paths = derivations_.needs_rows() || derivations_.looks_along_rows();
  }

  Table result() {
    scan_.run([this](Batch& batch) { return prepare(batch); });
    const Table table = with_all_paths(finish());
    report(warnings_, files_);
    name_failed_runs(files_, query_, scan_.plan(), table);
    return with_runs_left_out(table, scan_.left_out(), stats_.by);
  }

 private:
  // Where the paths have a `source` of their own, that name means both.
  Names with_label(const Names& keys) const {
    const bool means_both = scan_.label().starts_with('_') && is_among(keys, source_column);
    return means_both ? union_of({scan_.label()}, keys) : keys;
  }

  // Those that are left without rows come last.
  Table with_all_paths(const Table& groups) const {
    if (!is_among(by_, scan_.label())) return groups;
    const View<std::string> labels = groups.column<std::string>(scan_.label());
    const std::set<std::string_view> seen(labels.begin(), labels.end());
    Names others;
    for (const std::size_t position : scan_.positions()) {
      if (!seen.contains(query_.paths[position])) others.push_back(query_.paths[position]);
    }
    return others.empty() ? groups : stack({groups, Table({{scan_.label(), others}})});
  }

  bool is_of_rows(const Reducer& reducer) const { return over_.empty() || is_rhat(reducer); }
  bool asks_for_err() const { return !over_.empty() && std::ranges::any_of(stats_.reducers, is_err); }

  std::vector<Reducer> reducers_of_rows() const {
    std::vector<Reducer> chosen = stats_.reducers;
    std::erase_if(chosen, [&](const Reducer& reducer) { return !is_of_rows(reducer); });
    return chosen;
  }

  std::vector<Reducer> reducers_of_units() const {
    std::vector<Reducer> chosen = stats_.reducers;
    std::erase_if(chosen, [&](const Reducer& reducer) { return is_of_rows(reducer); });
    std::ranges::replace_if(chosen, is_err, Reducer("sem"));
    return chosen;
  }

  GroupOptions options_of_units() const {
    GroupOptions options{.by = unit_keys_, .reducers = {"mean"}, .columns = query_.columns, .weight = scan_.weight()};
    if (asks_for_err()) options.reducers.emplace_back("err");
    if (stats_.reducers.empty()) options.columns = {unit_key};
    return options;
  }

  bool units_end_with_paths() const { return is_among(over_, scan_.label()); }

  Consume prepare(Batch& batch) {
    Table& table = batch.table;
    if (stats_.by.empty()) table = table.with_column(all_key, "");
    table = with_missing_columns(table, union_of(unit_keys_, derivations_.constants()));
    std::vector<Consume> steps;
    const auto merge_later = [&](Aggregator& aggregator, const Names& runs) {
      steps.emplace_back([&aggregator, partial = aggregator.prepare(table, runs, batch.is_first)] {
        aggregator.merge(partial);
        return true;
      });
    };
    if (takes_rows_)
      merge_later(rows_, over_.empty() ? batch.runs : union_of(over_, run_keys(table, batch.runs).parts));
    if (units_end_with_paths()) {
      const Warnings before = batch.warnings;
      steps.push_back(units_of_path_.prepare(batch, [this](const Aggregated& units) { return prepare_units(units); }));
      batch.warnings = before;
    } else if (!over_.empty()) {
      merge_later(units_, batch.runs);
    }
    if (!stats_.derive.empty()) {
      steps.emplace_back([this, held = add_what_formulas_need(batch)] {
        if (held.columns() != 0) held_.push_back(held);
        return true;
      });
      merge_later(blocks_, {});
    }
    return
        [steps = std::move(steps)] { return std::ranges::all_of(steps, [](const Consume& step) { return step(); }); };
  }

  // Returns the rows that the jackknife needs, if it needs any.
  Table add_what_formulas_need(Batch& batch) const {
    Table& table = batch.table;
    derivations_.check_constants(table, stats_.by);
    const Names runs = union_of(unit_keys_, batch.runs);
    derivations_.add_arguments(table, runs, unit_keys_, batch.is_first);
    const RunKeys keys = run_keys(table, runs, unit_keys_);
    table = with_runs_and_blocks(batch, keys, query_);
    if (!derivations_.needs_rows()) return {};
    Names kept = union_of(block_keys_, derivations_.columns());
    for (const std::string& name : derivations_.columns()) {
      if (table.contains(step_mark(name, true))) kept.push_back(step_mark(name, true));
    }
    const Table rows = copy_of_rows(with_missing_columns(table, kept).select(kept));
    if (!keys.has_parts()) return rows;
    return rows.with_column(Blocks::part, find_groups(table, keys.parts).all())
        .with_column(Blocks::step, table.column(Blocks::step));
  }

  // Each column's means go by the name `(unit)/NAME`, since it may be a key too, and their squared errors by
  // `(own)/NAME`.
  Consume prepare_units(const Aggregated& units) {
    std::vector<Pinned> values = units.keys;
    values.push_back(Pinned::value(one_key, repeated(1, units.keys.front().array.rows())));
    for (const auto& [name, meta, results] : units.columns) {
      values.emplace_back(Pinned::value(fmt::format("{}/{}", unit_key, name), results.front())).shared_meta = meta;
      if (!asks_for_err()) continue;
      auto squares = results.back().as<std::vector<double>>();
      for (std::size_t i = 0; i < squares.size(); ++i) {
        const bool is_lone_value = is_nan(squares[i]) && results.front().item(i).index() != 0;
        squares[i] = is_lone_value ? 0 : squares[i] * squares[i];
      }
      values.push_back(Pinned::value(fmt::format("{}/{}", own_key, name),
                                     Array(std::move(squares)).reshaped(results.back().shape())));
    }
    const Table table = Table::of_values(std::move(values));
    const Names runs = any_studies_series(stats_.reducers)
                           ? run_columns(table.select(unit_keys_), {query_.runs, query_.index})
                           : Names();
    Aggregator::Partial means = unit_means_.prepare(table, runs);
    for (const std::string& name : units.unsuited) means.unsuited.push_back(fmt::format("{}/{}", unit_key, name));
    return
        [this, counts = unit_counts_.prepare(table), errors = unit_errors_.prepare(table), means = std::move(means)] {
          unit_counts_.merge(counts);
          unit_errors_.merge(errors);
          unit_means_.merge(means);
          return true;
        };
  }

  Table finish() {
    const Table partials = stats_.derive.empty() ? Table() : blocks_.finish(warnings_);
    if (!stats_.derive.empty()) derivations_.check_constants(partials, stats_.by);
    const Table groups = over_.empty() ? partials.take(find_groups(partials, by_).first_rows) : groups_of_units();
    const auto place = [&](std::size_t g) { return stats_.by.empty() ? "" : " at " + keys_text(groups, stats_.by, g); };
    std::vector<Pinned> values = key_values(groups, stats_.by.empty() ? Names() : by_);
    add_statistics(values);
    if (!stats_.derive.empty()) {
      const Blocks blocks{partials,
                          block_keys_,
                          by_,
                          over_.empty() ? Names{run_key} : over_,
                          stack_keyed(std::exchange(held_, {}), block_keys_),
                          run_key};
      std::ranges::move(derivations_.results(blocks, warnings_, place), std::back_inserter(values));
    }
    return Table::of_values(std::move(values));
  }

  Table groups_of_units() {
    if (!units_end_with_paths()) prepare_units(units_.results(of_units_warnings_))();
    Table groups = unit_counts_.finish(warnings_);
    const bool has_own_errors = asks_for_err() || stats_.reducers.empty();
    for (std::size_t g = 0; !has_own_errors && g < groups.rows(); ++g) {
      if (groups.column(by_.size()).item(g) != Item(std::int64_t{1})) continue;
      warnings_.add(one_unit, [&] {
        return fmt::format("one {}{}{}", fmt::join(stats_.over, " and "), stats_.by.empty() ? "" : " at ",
                           keys_text(groups, stats_.by, g));
      });
    }
    return groups;
  }

  void add_statistics(std::vector<Pinned>& values) {
    const Aggregated of_rows = takes_rows_ ? rows_.results(warnings_) : Aggregated();
    const Aggregated of_units = unit_means_.results(warnings_, std::string_view(unit_key).size() + 1);
    const Aggregated of_errors = unit_errors_.results(warnings_, std::string_view(own_key).size() + 1);
    for (const Aggregated::Column& column : over_.empty() ? of_rows.columns : of_units.columns) {
      const auto results_in = [&](const Aggregated& all) -> const std::vector<Array>& {
        return std::ranges::find(all.columns, column.name, &Aggregated::Column::name)->results;
      };
      std::size_t from_rows = 0, from_units = 0;
      for (const Reducer& reducer : stats_.reducers) {
        Array result = is_of_rows(reducer) ? results_in(of_rows)[from_rows++] : column.results[from_units++];
        if (is_err(reducer) && !over_.empty())
          result = larger_error(result, results_in(of_errors).front(), results_in(of_errors).back());
        values.push_back(statistic(column, reducer, result));
      }
    }
  }

  Files& files_;
  const Query& query_;
  const StatsQuery& stats_;
  Warnings warnings_;
  Warnings of_units_warnings_;  // not reported: a unit may well be too short by itself
  Scan scan_;
  Derivations derivations_;
  Names by_, over_, unit_keys_, block_keys_;
  bool takes_rows_ = !reducers_of_rows().empty();
  Aggregator rows_, units_;
  PathAggregator units_of_path_;
  Aggregator blocks_, unit_means_, unit_errors_, unit_counts_;
  std::vector<Table> held_;
};

// The units' means are averaged and compared. Anything else is sure to be meant of the rows.
void check_reducers_of_units(Files& files, const Query& query, const StatsQuery& stats) {
  if (stats.over.empty() || !query.per_run.empty()) return;
  Names of_rows = {"first", "last", "mean_last", "sum", "nan_ratio", "zero_ratio"};
  if (std::ranges::any_of(stats.over, is_source_name)) of_rows = union_of(of_rows, {"tau", "ess", "burn_in"});
  Names asked;
  for (const Reducer& reducer : stats.reducers) asked.emplace_back(reducer.definition().built_in);
  for (const Reducer& reducer : stats.reducers) {
    const std::string name(reducer.definition().built_in);
    const std::string way = fmt::format(
        "with StatsQuery::over, '{0}' is of the units' means; for that of each run's rows, say Query::per_run "
        "'NAME={0}(COLUMN)'",
        reducer.name());
    if (is_among(of_rows, name)) fail(std::errc::invalid_argument, "{}", way);
    if ((name == "min" || name == "max") && !is_among(asked, "mean")) files.warn(way);
  }
}

}  // namespace

Table sweep_stats(Files& files, const Query& query, const StatsQuery& stats) {
  check_reducers_of_units(files, query, stats);
  return Sweep(files, query, stats).result();
}

}  // namespace datafs::detail

// `query_compare`: from one row for each run to groups, their baseline, and their differences from it.
#include "datafs/query/compare.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/query/detail/scan.hpp"
#include "datafs/query/detail/shares.hpp"
#include "datafs/query/labels.hpp"
#include "datafs/stats/detail/student.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/rounded_keys.hpp"
#include "datafs/table/detail/select.hpp"
#include "datafs/table/detail/units.hpp"
#include "datafs/table/expression.hpp"

namespace datafs {

using namespace detail;

namespace {

using Better = CompareQuery::Better;

const Caveat lone_run = {"one run has no spread, so there is neither an interval nor a p", nullptr};
const Caveat no_spread = {"the runs have no spread, so there is neither an interval nor a p", nullptr};

// Those that were asked for, and the parameters in which their groups' runs differ.
Names keys_of_comparison(const ComparedRuns& runs, const CompareQuery& compare) {
  const Selector pooled(compare.pool);
  for (const std::string& name : compare.pool) {
    if (!has_wildcard(name)) select_columns(runs.rows.names(), {name});
  }
  const std::size_t groups = count_settings(runs.rows, compare.by);
  Names keys = compare.by;
  for (const std::string& name : runs.parameters) {
    if (!pooled.selects(name) && count_settings(runs.rows, union_of(compare.by, {name})) > groups) keys.push_back(name);
  }
  if (keys.empty()) {
    fail(std::errc::invalid_argument,
         "the runs differ in no parameter that is known; CompareQuery::by names the columns to group by, and "
         "Query::with or Query::from_path adds some");
  }
  return keys;
}

Better better_of(const ComparedRuns& runs, const CompareQuery& compare) {
  if (compare.better != Better::hinted) return compare.better;
  const Meta& declared = runs.rows.source(runs.rows.position(runs.values.front())).meta()["better"];
  if (declared == Meta("max")) return Better::max;
  if (declared == Meta("min")) return Better::min;
  if (!compare.baseline.empty()) return Better::hinted;
  fail(std::errc::invalid_argument,
       "nothing says whether more or less of '{}' is better; for more, say CompareQuery::better max; for less, "
       "say CompareQuery::better min",
       runs.values.front());
}

// The numbers of one value in one group, and the rows that they are from.
struct GroupSample {
  std::vector<std::size_t> rows;
  Summary summary;
};

Summary summary_of(const std::vector<double>& numbers) {
  constexpr double nan = failed_number<double>;
  if (std::ranges::any_of(numbers, [](double x) { return is_failed(x); })) return {numbers.size(), nan, nan, nan};
  return summarize(numbers);
}

class Comparer {
 public:
  Comparer(const ComparedRuns& runs, Names keys, const Query& query, const CompareQuery& compare)
      : runs_(runs),
        keys_(std::move(keys)),
        query_(query),
        compare_(compare),
        groups_(find_groups(runs.rows, keys_)),
        group_of_(groups_.all()) {
    if (compare.paired || !compare.pair_by.empty()) find_pairs();
  }

  Comparison result(Better better, Warnings& warnings) const {
    const std::vector<GroupSample> first = samples_of(runs_.values.front());
    const std::vector<std::size_t> order = best_first(first, better);
    const std::size_t baseline = compare_.baseline.empty() ? order.front() : named_baseline();
    if (std::isnan(first[baseline].summary.mean)) refuse_baseline_without_mean(baseline);
    const Table firsts = runs_.rows.take(groups_.first_rows);
    std::vector<Pinned> columns;
    for (const std::string& key : keys_)
      declare(columns.emplace_back(value_of_column(firsts, firsts.position(key))), Role::parameter);
    for (const std::string& name : runs_.values) add_columns(columns, name, baseline, warnings);
    Table marks = runs_.left_out;
    for (const std::string& name : runs_.parameters) marks = is_among(keys_, name) ? marks : marks.without(name);
    Table table = Table::of_values(std::move(columns));
    if (marks.rows() != 0) table = with_runs_left_out(table, {marks}, keys_);
    return {.table = table.take(order),
            .keys = keys_,
            .baseline = static_cast<std::size_t>(std::ranges::find(order, baseline) - order.begin()),
            .better = better};
  }

 private:
  std::size_t groups() const { return groups_.first_rows.size(); }
  std::string name_of(std::size_t group) const { return keys_text(runs_.rows, keys_, groups_.first_rows[group]); }

  // Of several seeds, one that differs in every run only numbers them.
  void find_pairs() {
    pair_keys_ = compare_.pair_by.empty() ? runs_.seeds : compare_.pair_by;
    const auto is_unique = [&](const std::string& name) {
      return count_settings(runs_.rows, {name}) == runs_.rows.rows();
    };
    if (compare_.pair_by.empty() && !std::ranges::all_of(pair_keys_, is_unique)) std::erase_if(pair_keys_, is_unique);
    if (pair_keys_.empty())
      fail(std::errc::invalid_argument, "the runs have no seed to be paired by; CompareQuery::pair_by names a column");
    pair_of_ = find_groups(runs_.rows, pair_keys_).all();
  }

  std::vector<GroupSample> samples_of(const std::string& name) const {
    const View<double> values = runs_.rows.column<double>(name);
    std::vector<GroupSample> samples(groups());
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (!values.is_missing(row)) samples[group_of_[row]].rows.push_back(row);
    }
    for (GroupSample& sample : samples) sample.summary = summary_of(values.take(sample.rows).as<std::vector<double>>());
    return samples;
  }

  // Groups without a mean come last.
  std::vector<std::size_t> best_first(const std::vector<GroupSample>& samples, Better better) const {
    std::vector<std::size_t> order(groups());
    std::iota(order.begin(), order.end(), 0);
    if (better == Better::hinted) return order;
    std::ranges::stable_sort(order, {}, [&](std::size_t group) {
      const double mean = samples[group].summary.mean;
      return std::isnan(mean) ? std::pair(true, 0.0) : std::pair(false, better == Better::max ? -mean : mean);
    });
    return order;
  }

  // As in `Query::where`, `T == 0.3` finds the group that is shown under 0.3.
  std::size_t named_baseline() const {
    Table rows = runs_.rows.with_column(PerRun::run_number, group_of_);
    for (const std::string& name : runs_.parameters) {
      if (!is_float(rows.column(name).dtype())) continue;
      auto numbers = rows.column(name).as<std::vector<double>>();
      for (double& x : numbers) x = is_nan(x) ? x : without_rounding(x);
      rows = rows.with_column(name, std::move(numbers));
    }
    const auto found = where(rows, compare_.baseline).column(PerRun::run_number).as<std::vector<std::size_t>>();
    const std::set<std::size_t> matches(found.begin(), found.end());
    if (matches.size() == 1) return found.front();
    if (matches.empty())
      fail(std::errc::invalid_argument, "the baseline '{}' matches no group; one is {}", compare_.baseline, name_of(0));
    fail(std::errc::invalid_argument, "the baseline '{}' must match one group, but matches {}, such as ({}) and ({})",
         compare_.baseline, matches.size(), name_of(*matches.begin()), name_of(*matches.rbegin()));
  }

  std::string why_no_mean(std::size_t baseline) const {
    const std::string& name = runs_.values.front();
    const View<double> values = runs_.rows.column<double>(name);
    std::size_t all = 0, failed = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (!compare_.baseline.empty() && group_of_[row] != baseline) continue;
      ++all;
      failed += is_failed(values[row]) ? 1 : 0;
    }
    if (failed == 0) return "the runs have not finished or lack that value";
    const std::string count = fmt::format("it is NaN in {} of {} runs", failed, all);
    const auto made = std::ranges::find(query_.per_run, name, &Query::Calculation::name);
    if (made == query_.per_run.end()) return count;
    const Names columns = PerRun({*made}, [](const std::string& /*name*/) { return false; }).inputs();
    Names conditions;
    conditions.reserve(columns.size());
    for (const std::string& column : columns) conditions.push_back(fmt::format("not isnan({})", as_term(column)));
    return fmt::format(
        "{}. One NaN in '{}' is enough for that; leave out the first rows with Query::burn_in, or all such rows with "
        "Query::where '{}'",
        count, fmt::join(columns, "' or '"), fmt::join(conditions, " and "));
  }

  [[noreturn]] void refuse_baseline_without_mean(std::size_t baseline) const {
    fail(std::errc::invalid_argument, "{} mean of '{}', as {}",
         compare_.baseline.empty() ? "no group has a" : fmt::format("the baseline ({}) has no", name_of(baseline)),
         runs_.values.front(), why_no_mean(baseline));
  }

  std::map<std::uint32_t, std::size_t> rows_by_pair(const GroupSample& sample) const {
    std::map<std::uint32_t, std::size_t> rows;
    for (const std::size_t row : sample.rows) {
      if (rows.emplace(pair_of_[row], row).second) continue;
      fail(std::errc::invalid_argument,
           "the runs cannot be paired, as {} occurs twice in the group {}; CompareQuery::pair_by names all that a pair "
           "shares",
           keys_text(runs_.rows, pair_keys_, row), name_of(group_of_[row]));
    }
    return rows;
  }

  MeanDifference paired_difference(const std::string& name, const GroupSample& own, const GroupSample& base) const {
    const auto own_rows = rows_by_pair(own), base_rows = rows_by_pair(base);
    for (const auto& [sample, partners] : {std::pair(&own, &base_rows), {&base, &own_rows}}) {
      for (const std::size_t row : sample->rows) {
        if (partners->contains(pair_of_[row])) continue;
        fail(std::errc::invalid_argument,
             "the runs cannot be paired, as {} has a value of '{}' in the group {}, but none in {}; Query::where can "
             "leave it out",
             keys_text(runs_.rows, pair_keys_, row), name, name_of(group_of_[row]),
             name_of(group_of_[partners->begin()->second]));
      }
    }
    const View<double> values = runs_.rows.column<double>(name);
    std::vector<double> differences;
    differences.reserve(own_rows.size());
    for (const auto& [pair, row] : own_rows) differences.push_back(values[row] - values[base_rows.at(pair)]);
    const Summary summary = summarize(differences);
    return {summary.mean, summary.sem, static_cast<double>(summary.count) - 1};
  }

  struct Outcome {
    double diff = NAN, low = NAN, high = NAN, p = NAN;
  };

  Outcome outcome_of(const std::string& name, const GroupSample& own, const GroupSample& base,
                     Warnings& warnings) const {
    constexpr double outside_of_interval = 0.05, nan = failed_number<double>;
    if (is_failed(own.summary.mean) || is_failed(base.summary.mean)) return {nan, nan, nan, nan};
    if (own.rows.empty() || base.rows.empty()) return {};
    if (&own == &base) return {.diff = 0};
    const auto [diff, error, freedom] =
        pair_keys_.empty() ? welch_difference(own.summary, base.summary) : paired_difference(name, own, base);
    const auto warn = [&](const Caveat& caveat, const GroupSample& sample) {
      warnings.add(caveat, [&] { return fmt::format("'{}' at {}", name, name_of(group_of_[sample.rows.front()])); });
    };
    if (own.rows.size() == 1 && base.rows.size() > 1) warn(lone_run, own);
    if (error == 0) warn(no_spread, own);
    if (!std::isfinite(diff) || !std::isfinite(error) || error == 0) return {.diff = diff};
    const double reach = student_t(outside_of_interval, freedom) * error;
    return {diff, diff - reach, diff + reach, student_p(diff / error, freedom)};
  }

  void add_columns(std::vector<Pinned>& columns, const std::string& name, std::size_t baseline,
                   Warnings& warnings) const {
    const std::vector<GroupSample> samples = samples_of(name);
    const GroupSample& base = samples[baseline];
    if (base.rows.size() == 1 && groups() > 1)
      warnings.add(lone_run, [&] { return fmt::format("'{}' of the baseline", name); });
    std::vector<double> mean, err, diff, low, high, p;
    std::vector<std::int64_t> count;
    for (const GroupSample& sample : samples) {
      const Outcome outcome = outcome_of(name, sample, base, warnings);
      mean.push_back(sample.summary.mean);
      err.push_back(sample.summary.sem);
      count.push_back(std::ssize(sample.rows));
      diff.push_back(outcome.diff);
      low.push_back(outcome.low);
      high.push_back(outcome.high);
      p.push_back(outcome.p);
    }
    correct_by_holm(p);
    const Meta& meta = runs_.rows.source(runs_.rows.position(name)).meta();
    const std::vector<std::pair<std::string, Array>> parts = {
        {"mean", mean}, {"err", err}, {"count", count}, {"diff", diff}, {"low", low}, {"high", high}, {"p", p}};
    for (const auto& [part, numbers] : parts) {
      Pinned& column = columns.emplace_back(Pinned::value(fmt::format("{}/{}", name, part), numbers));
      if (part != "count" && part != "p") label_with_unit(column, meta);
      if (part == "err") declare(column, Role::error, name + "/mean");
    }
  }

  const ComparedRuns& runs_;
  Names keys_;
  const Query& query_;
  const CompareQuery& compare_;
  Groups groups_;
  std::vector<std::uint32_t> group_of_;
  // Empty unless runs are paired.
  Names pair_keys_;
  std::vector<std::uint32_t> pair_of_;
};

Comparison compare_groups(const Files& files, const Query& query, const ComparedRuns& runs,
                          const CompareQuery& compare) {
  const Names keys = keys_of_comparison(runs, compare);
  const Names added(keys.begin() + std::ssize(compare.by), keys.end());
  if (!compare.by.empty() && !added.empty()) {
    remark(files, query,
           fmt::format(
               "the runs also differ in {0}, which keeps them apart; to take them together, say CompareQuery::pool {0}",
               fmt::join(added, ",")));
  }
  Warnings warnings;
  Comparison comparison = Comparer(runs, keys, query, compare).result(better_of(runs, compare), warnings);
  report(warnings, files);
  if (compare.by.empty() && comparison.table.rows() == runs.rows.rows())
    remark(files, query,
           "each run is a group of its own; CompareQuery::pool names parameters that do not keep runs apart");
  return comparison;
}

}  // namespace

Comparison query_compare(Files& files, const Query& query, const CompareQuery& compare) {
  const DefaultFloats floats;
  const ComparedRuns runs = compared_runs(files, query, compare);
  Comparison comparison = compare.shares ? Comparison() : compare_groups(files, query, runs, compare);
  comparison.values = runs.values;
  comparison.shares = shares_of_parameters(runs);
  if (compare.shares) comparison.table = comparison.shares;
  if (!query.sort.empty()) comparison.sort(query.sort);
  return comparison;
}

void Comparison::sort(const std::vector<SortKey>& order) {
  std::vector<std::size_t> places(table.rows());
  std::iota(places.begin(), places.end(), 0);
  const Table sorted = table.with_column(PerRun::run_number, places).sort(order);
  places = sorted.column(PerRun::run_number).as<std::vector<std::size_t>>();
  baseline = static_cast<std::size_t>(std::ranges::find(places, baseline) - places.begin());
  table = sorted.without(PerRun::run_number);
}

}  // namespace datafs

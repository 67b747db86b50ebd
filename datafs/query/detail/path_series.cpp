// `PathRows`: series that share the steps of a run, and that only a column which nobody has named tells apart.
#include <fmt/ranges.h>

#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/series_names.hpp"
#include "datafs/query/detail/compared_runs.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/table/detail/batches.hpp"

namespace datafs::detail {
namespace {

// The first columns whose values recur from step to step, and that together tell the rows of each step apart. Where
// few rows share a step, only a text does, and not even that where times tie. Numbers that each come at
// few of the steps are measured.
Names columns_within_steps(const Table& rows, const Names& series, const Names& steps, bool are_times) {
  const Names known = union_of(series, steps);
  const std::size_t all_steps = count_settings(rows, known), runs = count_settings(rows, series);
  std::size_t apart = all_steps;
  const bool are_many = 3 * apart <= 2 * rows.rows();
  Names found;
  for (std::size_t c = 0; c < rows.columns() && apart != rows.rows() && (are_many || !are_times); ++c) {
    const Names more = union_of(found, {rows.source(c).name});
    if (is_among(known, more.back())) continue;
    const DType type = rows.source(c).outline().dtype;
    if (type != DType::string && !(are_many && (is_real(type) || type == DType::boolean))) continue;
    const Array column = rows.column(c);
    std::size_t row = 0;
    while (row < rows.rows() && !column.is_missing(row)) ++row;
    if (row != rows.rows()) continue;
    const std::size_t count_of_series = count_settings(rows, union_of(series, more));
    const bool are_at_most_steps = count_of_series * all_steps <= 2 * rows.rows() * runs;
    if (2 * count_of_series > rows.rows() || (type != DType::string && !are_at_most_steps)) continue;
    if (const std::size_t count = count_settings(rows, union_of(known, more)); count > apart)
      std::tie(found, apart) = std::pair(more, count);
  }
  return apart == rows.rows() ? found : Names();
}

}  // namespace

// The stored columns of the lowest level that count its rows, or else those that time them.
Names PathRows::counters_of_series(bool are_times) const {
  Names counters;
  std::size_t most_rows = 0;
  for (const Pinned& value : values_) {
    const bool is_counter = is_among(index_, value.name) ||
                            conventional_role(last_name_of_column(value.name)) == Role::index ||
                            suggests_a_counter(value.name) || suggests_an_inner_counter(value.name);
    const bool is_time = suggests_a_time(value.name);
    Warnings said_elsewhere;
    if ((are_times ? !is_time : !is_counter || is_time) || !is_readable(value, said_elsewhere)) continue;
    const Outline outline = value.outline();
    if (!is_real(outline.dtype) || outline.shape.size() != 1 || outline.rows() < most_rows) continue;
    if (std::exchange(most_rows, outline.rows()) < outline.rows()) counters.clear();
    counters.push_back(value.name);
  }
  return counters;
}

// It looks at the first rows. Calculations come before the condition, and all else that follows rows comes after it.
void PathRows::refuse_mixed_series() const {
  const auto goes_along_rows = [](const Formula& formula) {
    return std::ranges::any_of(formula.steps, [](const FormulaStep& step) {
      return step.kind == FormulaStep::Kind::along_rows || step.name == "integral";
    });
  };
  const bool is_in_calculation = std::ranges::any_of(steps_, goes_along_rows, &Step::formula);
  const bool is_before_groups = is_in_calculation || drops_first_rows(query_) ||
                                (per_run_ && std::ranges::any_of(per_run_->formulas(), goes_along_rows));
  if ((!is_before_groups && !plan_.follows_rows) || is_among(query_.runs, source_column)) return;
  Names steps = counters_of_series(false);
  const bool are_times = steps.empty();
  if (are_times) steps = counters_of_series(true);
  const auto only_rises = [&](const std::string& name) {
    const View<double> x = Table::of_values({values_[positions_.at(name)]}).slice(0, batch_rows).column<double>(name);
    const double* end = x.data() + x.size();
    return std::adjacent_find(x.data(), end, [](double a, double b) { return !(a < b); }) == end;
  };
  if (steps.empty() || std::ranges::any_of(steps, only_rises)) return;

  Names series = union_of(union_of(runs_, query_.runs), union_of(plan_.by, plan_.over));
  if (is_before_groups)
    std::erase_if(series, [&](const std::string& key) { return is_among(steps, key) || is_among(counts_rows_, key); });
  const auto makes_a_key = [&](const Step& step) { return is_among(series, values_[step.result].name); };
  if (is_in_calculation && std::ranges::any_of(steps_, makes_a_key)) return;
  const Table rows = first_rows_along(steps.front(), !is_in_calculation);
  for (Names* names : {&series, &steps})
    std::erase_if(*names, [&](const std::string& name) { return !rows.contains(name); });
  const Names found = columns_within_steps(rows, series, steps, are_times);
  if (found.empty()) return;
  const Names runs = keys_of_parts(runs_, {}).runs;
  fail(std::errc::invalid_argument,
       "'{}' repeats within a run in '{}', in rows that differ in '{}'; if those are different series, say Query::runs "
       "{}, and if all the rows are one series, Query::runs {}",
       steps.back(), path(), fmt::join(found, "' and '"), fmt::join(union_of(runs, found), ","),
       fmt::join(union_of({source_column}, runs), ","));
}

}  // namespace datafs::detail

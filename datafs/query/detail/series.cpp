// A key without a role tells runs apart, unless it differs in every row of a run or is made from the index alone. It is
// in doubt if its values come and go, as a measured state's do, or if many take turns with a few rows each. For `diff`
// and its kin it is also in doubt if the index rises straight through its values, as under a schedule. An index that
// goes back within a run is refused, since another run may begin there.
#include "datafs/query/detail/series.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/model/detail/names.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/key_index.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {
namespace {

// What a table's rows would be like as series that differ in `keys`, within runs that differ in `runs`.
struct Survey {
  Survey(const Table& table, const Names& run_keys, const Names& keys, const Names& index) : rows(table.rows()) {
    KeyIndex of_runs, of_series;
    std::vector<std::optional<std::uint32_t>> latest_series;  // of each run
    std::vector<double> latest_index;                         // of each series
    for (std::size_t first = 0; first < rows; first += batch_rows) {
      const Table batch = table.slice(first, first + batch_rows);
      const std::vector<std::uint32_t> run = of_runs.groups_of(key_columns(batch, run_keys), batch.rows());
      const std::vector<std::uint32_t> own =
          keys.empty() ? run : of_series.groups_of(key_columns(batch, union_of(run_keys, keys)), batch.rows());
      runs = of_runs.size();
      series = keys.empty() ? runs : of_series.size();
      latest_series.resize(runs);
      latest_index.resize(series * index.size(), -HUGE_VAL);
      std::vector<View<double>> counters;
      for (const std::string& name : index) counters.push_back(batch.column<double>(name));
      for (std::size_t row = 0; row < batch.rows(); ++row) {
        stretches += std::exchange(latest_series[run[row]], own[row]) != own[row] ? 1 : 0;
        follow(counters, row, std::span(latest_index).subspan(own[row] * index.size(), index.size()), first);
      }
    }
  }

  void follow(std::span<const View<double>> counters, std::size_t row, std::span<double> latest, std::size_t first) {
    auto order = std::partial_ordering::equivalent;
    for (std::size_t k = 0; k < counters.size(); ++k) {
      if (std::is_eq(order)) order = counters[k][row] <=> latest[k];
      if (!is_nan(counters[k][row])) latest[k] = counters[k][row];
    }
    if (std::is_lt(order) && !goes_back_at) goes_back_at = first + row;
    always_rises = always_rises && std::is_gt(order);
  }

  bool comes_and_goes() const { return stretches > series && stretches < rows; }
  // As the steps of runs that nothing tells apart do.
  bool many_take_turns() const { return stretches == rows && (series == rows || series * series > rows * runs); }

  std::size_t rows;
  std::size_t runs = 0, series = 0;
  /// How often, within the runs, the series changes.
  std::size_t stretches = 0;
  /// Of the index, within each series.
  std::optional<std::size_t> goes_back_at;
  bool always_rises = true;
};

std::string as_option(const Names& runs) {
  return fmt::format("Query::runs {}", fmt::join(union_of({source_column}, runs), ","));
}

[[noreturn]] void refuse_keys(const SeriesRoles& roles, const std::string& if_one_run) {
  const std::string alone =
      roles.runs.empty() ? "" : fmt::format(" or {},{}", source_column, fmt::join(roles.keys, ","));
  fail(std::errc::invalid_argument,
       "it is not known whether rows that differ in '{}' are different runs; if that {}, and if they are, {}{}",
       fmt::join(roles.keys, "' or '"), if_one_run, as_option(union_of(roles.runs, roles.keys)), alone);
}

}  // namespace

bool comes_and_goes(const Table& table, const Names& outer, const Names& inner) {
  return Survey(table, outer, inner, {}).comes_and_goes();
}

Names series_keys(const Table& whole, SeriesRoles roles) {
  if (roles.keys.empty() && roles.index.empty()) return roles.runs;
  const Table table = whole.loaded_for_slices();
  // One row is no series, so a key that differs in every row of a run cannot tell runs apart.
  std::erase_if(roles.keys,
                [&](const std::string& key) { return Survey(table, roles.runs, {key}, {}).series == table.rows(); });
  const Survey survey(table, roles.runs, roles.keys, roles.index);
  if (!roles.keys.empty()) {
    if (survey.many_take_turns())
      refuse_keys(
          roles, fmt::format(
                     "counts the rows of each run, say Query::index {} and name what tells runs apart with Query::runs",
                     roles.keys.back()));
    const bool may_be_a_schedule = !roles.is_reported && survey.series > survey.runs &&
                                   survey.stretches == survey.series &&
                                   Survey(table, roles.runs, {}, roles.index).always_rises;
    if (survey.comes_and_goes() || may_be_a_schedule)
      refuse_keys(roles, "is a state within a run, say " + as_option(roles.runs));
  }
  const Names all = union_of(roles.runs, roles.keys);
  if (!survey.goes_back_at) return all;
  fail(std::errc::invalid_argument,
       "the index goes back to {} in row {}; if another run begins there, name the columns that tell runs apart with "
       "Query::runs; if the run was restarted, say Query::restarts later; and if it is all one run, say {}",
       keys_text(table, roles.index, *survey.goes_back_at), *survey.goes_back_at, as_option(all));
}

}  // namespace datafs::detail

// `PathRows`: what tells its runs apart, and what it refuses or warns of because the result would mislead.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/query/detail/path_rows.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

using Names = std::vector<std::string>;

bool is_among(const Names& names, const std::string& name) { return std::ranges::count(names, name) != 0; }

// Finding the role of a column opens it, and most columns can have none.
Table columns_that_may_have_roles(const std::vector<Pinned>& values, const Query& query) {
  std::vector<Pinned> found;
  std::ranges::copy_if(values, std::back_inserter(found), [&](const Pinned& value) {
    return !value.meta().empty() || conventional_role(value.name) != Role::measure ||
           is_among(query.runs, value.name) || is_among(query.index, value.name);
  });
  std::erase_if(found, [](const Pinned& value) {
    Warnings said_elsewhere;
    return !is_readable(value, said_elsewhere);
  });
  return Table::of_values(std::move(found));
}

// How often, within the `outer` groups, the `inner` one changes.
std::size_t count_stretches(const Groups& outer, const Groups& inner) {
  const std::vector<std::uint32_t> run_of_row = outer.all();
  const std::vector<std::uint32_t> group_of_row = inner.all();
  std::vector<std::optional<std::uint32_t>> latest(outer.first_rows.size());
  std::size_t stretches = 0;
  for (std::size_t row = 0; row < outer.rows; ++row)
    stretches += std::exchange(latest[run_of_row[row]], group_of_row[row]) != group_of_row[row] ? 1 : 0;
  return stretches;
}

// The rows of different runs follow one another or take strict turns. A state stays for a while, and comes back.
bool comes_and_goes(const Groups& outer, const Groups& inner) {
  const std::size_t stretches = count_stretches(outer, inner);
  return stretches > inner.first_rows.size() && stretches < outer.rows;
}

Names joined(Names names, const Names& more) {
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

// Keys of groups that have no role tell runs apart. This throws if their rows look more like the steps or the states
// of a run.
void check_keys_make_runs(const Table& table, const Names& known, const Names& keys) {
  const Groups outer = find_groups(table, known), inner = find_groups(table, joined(known, keys));
  const std::size_t series = inner.first_rows.size();
  const bool are_short = series * series > table.rows() * outer.first_rows.size();
  const bool counts_rows = series == table.rows() || (are_short && count_stretches(outer, inner) == table.rows());
  if (!counts_rows && !comes_and_goes(outer, inner)) return;
  Names runs = known;
  runs.insert(runs.begin(), source_column);
  const std::string if_one_run = counts_rows
                                     ? fmt::format("counts a run's rows, say Query::index {}", keys.back())
                                     : fmt::format("is a state within a run, say Query::runs {}", fmt::join(runs, ","));
  const std::string without_known = known.empty() ? "" : fmt::format(" or {},{}", source_column, fmt::join(keys, ","));
  fail(std::errc::invalid_argument,
       "it is not known whether rows that differ in '{}' are different runs; if that {}, and if they are, Query::runs "
       "{},{}{}",
       fmt::join(keys, "' or '"), if_one_run, fmt::join(runs, ","), fmt::join(keys, ","), without_known);
}

}  // namespace

Names names_that_tell_runs_apart(const std::vector<Pinned>& values, const Query& query) {
  return run_columns(columns_that_may_have_roles(values, query), {query.runs, query.index});
}

// The runs by their roles, the units, and the keys of groups that are no index.
Names PathRows::series_keys(const std::vector<Pinned>& values) const {
  const auto varying = [&](const std::string& name) -> const Pinned* {
    const auto found = positions_.find(name);
    return found != positions_.end() && values[found->second].outline().rows() > 1 ? &values[found->second] : nullptr;
  };
  Names known;
  std::vector<Pinned> columns;
  const auto add = [&](const std::string& name, Names& to) {
    if (varying(name) == nullptr || std::ranges::count(columns, name, &Pinned::name) != 0) return;
    to.push_back(columns.emplace_back(*varying(name)).name);
  };
  for (const Names* names : {&runs_, &query_.runs, &plan_.over}) {
    for (const std::string& name : *names) add(name, known);
  }
  if (is_among(query_.runs, source_column)) return known;
  const Schema schema = columns_that_may_have_roles(values, query_).schema({query_.runs, query_.index});
  Names keys;
  for (const std::string& name : plan_.by) {
    const Field* field = schema.find(name);
    if (field == nullptr || field->role != Role::index) add(name, keys);
  }
  if (keys.empty()) return known;
  const Table table = Table::of_values(std::move(columns));
  // One row is no series, so a key that differs in every row of a run cannot tell runs apart.
  std::erase_if(keys, [&](const std::string& key) {
    return find_groups(table, joined(known, {key})).first_rows.size() == table.rows();
  });
  if (!keys.empty()) check_keys_make_runs(table, known, keys);
  return joined(known, keys);
}

void PathRows::check_levels(const Names& chosen) {
  const bool matches_rows = plan_.aligned || !compared_.empty() || drops_first_rows(query_);
  if (!matches_rows && (plan_.reduces || plan_.columns.empty())) return;
  Names compared = compared_;
  compared.insert(compared.end(), chosen.begin(), chosen.end());
  if (matches_rows) return doing("match the rows of", path(), [&] { levels_.check(compared); });
  if (const auto why = levels_.mismatch(compared)) findings_.warnings.add(*why);
}

// A filter on the result, as for outliers, is meant to come after the reducer.
void PathRows::check_reducer_in_calculation(const Step& step, const Array& value, Warnings& warnings) const {
  const std::string& name = values_[step.result].name;
  const auto is_calculated = [&](const std::string& column) {
    return std::ranges::count(query_.calc, column, &Query::Calculation::name) != 0;
  };
  if (std::ranges::none_of(step.formula.steps, is_reducer) || !is_calculated(name)) return;
  const bool is_grouped = !std::ranges::all_of(plan_.by, is_source_name);
  const bool is_filtered =
      drops_first_rows(query_) || (!query_.where.empty() && std::ranges::none_of(compared_, is_calculated));
  if (!is_grouped && !is_filtered && !(plan_.reduces && value.is_scalar())) return;
  warnings.add(fmt::format(
      "the reducer in '{}={}' takes all of a path's rows, whatever the filters and groups, and every row repeats it; "
      "StatsQuery::derive gives one value for each group, with its error",
      name, step.formula.text));
}

// Without units, a path's scalar would count once for each of its rows.
void PathRows::check_scalars(Batch& batch) const {
  const Table& table = batch.table;
  const bool is_repeated = plan_.aligned || !query_.where.empty() || is_burnt_in_by_run_ || query_.burn_in.automatic;
  if (!is_repeated || table.rows() < 2 || setup_.label.empty()) return;
  Names reduced = plan_.reduced_alone;
  for (const Names* more : {&plan_.columns, &own_scalars_}) {
    if (plan_.over.empty()) reduced.insert(reduced.end(), more->begin(), more->end());
  }
  for (const std::string& name : reduced) {
    if (!table.contains(name) || !table.is_constant(table.position(name))) continue;
    if (!is_real(table.source(table.position(name)).outline().dtype) || is_among(plan_.by, name)) continue;
    if (std::ranges::count(query_.calc, name, &Query::Calculation::name) != 0) continue;
    batch.warnings.add(
        fmt::format("'{}' is one number in each path, but counts once for each row here; reduce it by itself", name));
  }
}

// A column may have the name of a run and not be one, as the replica that is at some temperature just now.
void PathRows::check_runs(Batch& batch) const {
  if (!query_.runs.empty() || batch.runs.empty() || !plan_.over.empty()) return;
  Names keys = plan_.by;
  std::erase_if(keys, [&](const std::string& key) { return !batch.table.contains(key) || is_source_name(key); });
  for (const Field& field : batch.table.select(batch.runs).schema().fields) {
    if (field.origin != Origin::convention || is_source_name(field.name) || is_among(keys, field.name)) continue;
    Names with_it = keys;
    with_it.push_back(field.name);
    const Groups series = find_groups(batch.table, with_it);
    const bool is_each_its_own = keys.empty() && series.first_rows.size() == series.rows && series.rows > 1;
    if (!is_each_its_own && !comes_and_goes(find_groups(batch.table, keys), series)) continue;
    with_it = keys;
    with_it.insert(with_it.begin(), source_column);
    batch.warnings.add(fmt::format(
        "rows that differ in '{}' are taken for independent runs; if they are one series, say Query::runs {}",
        field.name, fmt::join(with_it, ",")));
  }
}

}  // namespace datafs::detail

// `PathRows`: what tells its runs apart, and what it refuses or warns of because the result would mislead.
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/model/detail/series_names.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/query/detail/series.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/rounded_keys.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {

// Finding the role of a column opens it, and most columns can have none.
Table PathRows::columns_that_may_have_roles(bool with_guesses) const {
  std::vector<Pinned> found;
  std::ranges::copy_if(values_, std::back_inserter(found), [&](const Pinned& value) {
    return !value.meta().empty() || conventional_role(value.name) != Role::measure ||
           is_among(query_.runs, value.name) || is_among(query_.index, value.name) ||
           (with_guesses && may_be_steps(value.name));
  });
  std::erase_if(found, [](const Pinned& value) {
    Warnings said_elsewhere;
    return !is_readable(value, said_elsewhere);
  });
  return Table::of_values(std::move(found));
}

Schema PathRows::schema() const { return columns_that_may_have_roles().schema({query_.runs, query_.index}); }

// What is calculated from the index alone, such as the number of a block, counts rows too.
void PathRows::find_roles() {
  const Table known = columns_that_may_have_roles();
  const Schema schema = known.schema({query_.runs, query_.index});
  runs_ = run_columns(known, {query_.runs, query_.index});
  parts_ = run_keys(known, runs_, union_of(query_.runs, query_.index)).parts;
  steps_of_parts_ = parts_.empty() ? Names() : keys_of_steps().steps;
  counts_rows_ = union_of(schema.names(Role::index), {query_.grid.column});
  std::unordered_set<std::string> counting(counts_rows_.begin(), counts_rows_.end());
  for (const Step& step : steps_) {
    const Names inputs = step.formula.columns(step.formula.last());
    const auto counts_rows = [&](const std::string& name) { return counting.contains(name); };
    if (!inputs.empty() && std::ranges::all_of(inputs, counts_rows))
      counting.insert(counts_rows_.emplace_back(values_[step.result].name));
  }
  for (const std::string& name : schema.index) {
    const Field& field = *schema.find(name);
    const bool may_be_a_duration = field.origin == Origin::convention && !is_counter_name(name);
    if (field.role == Role::index && is_real(field.type) && field.cell.empty() && !may_be_a_duration &&
        directory_of_column(name).empty())
      index_.push_back(name);
  }
  const auto is_time = [](const std::string& name) { return suggests_a_time(name) || may_be_steps(name); };
  if (index_.empty()) std::ranges::copy_if(axes_of_integrals(), std::back_inserter(index_), is_time);
  const auto is_key = [&](const std::string& name) { return is_among(plan_.by, name); };
  has_whole_index_ = !index_.empty() && std::ranges::all_of(index_, is_key);
  const auto innermost = std::find_if(index_.rbegin(), index_.rend(), is_key);
  if (!plan_.reduces || innermost == index_.rend()) return;
  std::copy_if(index_.begin(), innermost.base(), std::back_inserter(outer_),
               [&](const std::string& name) { return !is_key(name) && !is_among(plan_.over, name); });
  if (!outer_.empty()) outer_.push_back(*innermost);
}

Names PathRows::series_of(const std::vector<Pinned>& values, bool is_reported, const Names& more_keys) const {
  SeriesRoles roles{.is_reported = is_reported};
  std::vector<Pinned> columns;
  const auto add = [&](const Names& names, Names& to) {
    for (const std::string& name : names) {
      const auto found = positions_.find(name);
      if (found == positions_.end() || values[found->second].outline().rows() <= 1) continue;
      if (std::ranges::count(columns, name, &Pinned::name) == 0)
        to.push_back(columns.emplace_back(values[found->second]).name);
    }
  };
  for (const Names* names : {&runs_, &query_.runs, &plan_.over}) add(*names, roles.runs);
  if (is_among(query_.runs, source_column)) return roles.runs;
  Names keys = union_of(plan_.by, more_keys);
  std::erase_if(keys, [&](const std::string& key) { return is_among(counts_rows_, key); });
  add(keys, roles.keys);
  add(index_, roles.index);
  return doing("tell the runs apart in", path(),
               [&] { return series_keys(Table::of_values(std::move(columns)), roles); });
}

// `series` are as `series_of` gives them. The parts among `apart` count as runs.
RunKeys PathRows::keys_of_parts(Names series, const Names& apart) const {
  RunKeys keys;
  for (std::string& name : series)
    (is_among(parts_, name) && !is_among(apart, name) ? keys.parts : keys.runs).push_back(std::move(name));
  if (keys.has_parts()) keys.steps = steps_of_parts_;
  return keys;
}

// A filter such as `T == 1` chooses a stretch as a key does, and that must lose its own first rows.
Names PathRows::series_for_fixed_burn_in() const {
  Names choosing;
  for (const Step& step : steps_) {
    if (values_[step.result].name != condition_name) continue;
    const std::vector<FormulaStep>& parts = step.formula.steps;
    for (const FormulaStep& part : parts) {
      for (const std::size_t argument : part.arguments) {
        const std::string& name = parts[argument].name;
        if (!is_among(compared_, name) || !positions_.contains(name)) continue;
        if (part.name == "==" || has_changed_in_its_run(values_[positions_.at(name)])) choosing.push_back(name);
      }
    }
  }
  try {
    if (!choosing.empty()) return series_of(values_, true, choosing);
  } catch (const Error&) {
    return series_of(values_, true);  // they are measured, and come and go
  }
  return series_of(values_, true);
}

// No comparison holds for NaN, so a filter would hide that a run has diverged.
void PathRows::warn_of_failed_rows_left_out(const Scope& scope, const Formula& condition, Warnings& warnings) const {
  if (std::ranges::count(condition.steps, "isnan", &FormulaStep::name) != 0) return;
  for (const std::string& name : compared_) {
    if (count_failed(scope.column(name)) != 0)
      warnings.add(fmt::format("'{}' has failed in rows for which no comparison holds", name), path());
  }
}

// The stored columns that are integrated over.
Names PathRows::axes_of_integrals() const {
  Names axes;
  const auto add = [&](const Formula& formula) {
    for (const FormulaStep& step : formula.steps) {
      if (step.name != "integral" || step.arguments.size() != 2) continue;
      const FormulaStep& x = formula.steps[step.arguments.back()];
      const auto found = x.kind == FormulaStep::Kind::column ? positions_.find(x.name) : positions_.end();
      if (found == positions_.end()) continue;
      const Outline outline = values_[found->second].outline();
      if (is_real(outline.dtype) && outline.shape.size() == 1) axes = union_of(axes, {x.name});
    }
  };
  for (const Step& step : steps_) add(step.formula);
  if (per_run_) std::ranges::for_each(per_run_->formulas(), add);
  return axes;
}

// A bound on what is measured cuts stretches out of a run, and one trapezoid would span each.
void PathRows::refuse_holes_in_integrals() const {
  const auto integrates = [](const Formula& it) {
    return std::ranges::count(it.steps, "integral", &FormulaStep::name) != 0;
  };
  if (!condition_ || has_grid(query_) || std::ranges::none_of(per_run_->formulas(), integrates)) return;
  const Names steady =
      union_of(union_of(axes_of_integrals(), counts_rows_), union_of(runs_, union_of(plan_.by, plan_.over)));
  for (std::size_t at = 0; at < condition_->steps.size(); ++at) {
    if (!is_among({"<", "<=", ">", ">="}, condition_->steps[at].name)) continue;
    for (const std::string& name : condition_->columns(at, is_reducer)) {
      if (is_among(steady, name) || may_be_steps(name) || !positions_.contains(name)) continue;
      if (declared_role(values_[positions_.at(name)]) == Role::parameter) continue;
      fail(
          std::errc::invalid_argument,
          "an integral would bridge the rows that the bound on '{}' drops; to count those as 0, leave out Query::where "
          "and write integral(if({}, Y, 0), X)",
          name, query_.where);
    }
  }
}

// Only if each key is a stored scalar or a step is it known which group the path is in.
void PathRows::find_settings() {
  if (plan_.by.empty() || query_.paths.size() == 1 || (query_.with.empty() && query_.from_path.empty())) return;
  const auto is_stored_scalar = [&](std::size_t i) {
    return std::ranges::count(steps_, i, &Step::result) == 0 && values_[i].outline().shape.empty();
  };
  const auto text_of = [](const Pinned& scalar) {
    const Array value = scalar.elements();
    const bool may_be_rounded = is_float(value.dtype()) && !value.is_missing(0);
    return element_text(may_be_rounded ? Array(without_rounding(value.as<double>())) : value, 0);
  };
  PathSettings found;
  for (const std::string& key : plan_.by) {
    if (is_among(counts_rows_, key)) continue;
    if (!positions_.contains(key) || !is_stored_scalar(positions_.at(key))) return;
    found.group += text_of(values_[positions_.at(key)]) + '\0';
  }
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const Pinned& value = values_[i];
    const std::string_view name = last_name_of_column(value.name);
    if (declared_role(value) != Role::parameter || is_seed_name(name) || is_bookkeeping_name(name)) continue;
    if (setup_.is_named(value.name) || !is_stored_scalar(i)) continue;
    (value.outline().dtype == DType::string ? found.texts : found.numbers).emplace(value.name, text_of(value));
  }
  findings_.settings = std::move(found);
}

// As a learning rate that is both set and logged. Its schedule would cut the runs into pieces.
void PathRows::check_keys_are_not_parameters_too() const {
  for (const std::string& key : query_.with.empty() ? Names() : plan_.by) {
    const auto own = positions_.find(key);
    if (own == positions_.end() || is_among(counts_rows_, key) || declared_role(values_[own->second])) continue;
    for (const std::string& origin : query_.with) {
      const std::string parameter = Path(origin).filename() + '/' + key;
      if (!positions_.contains(parameter) || declared_role(values_[positions_.at(parameter)]) != Role::parameter)
        continue;
      if (find_groups(Table::of_values({values_[own->second]}), {key}).first_rows.size() <= 1) continue;
      fail(std::errc::invalid_argument,
           "'{0}' is a parameter, and also a column that varies in '{2}'; group by {1} for the parameter, or for the "
           "column "
           "say Query::calc 'logged={0}' and group by that",
           key, parameter, path());
    }
  }
}

void PathRows::check_levels(const Names& chosen) {
  const bool matches_rows = plan_.aligned || !compared_.empty() || has_grid(query_) || drops_first_rows(query_);
  if (!matches_rows && (plan_.reduces || plan_.columns.empty())) return;
  Names compared = compared_;
  compared.insert(compared.end(), chosen.begin(), chosen.end());
  if (matches_rows) return doing("match the rows of", path(), [&] { levels_.check(compared); });
  if (const auto why = levels_.mismatch(compared)) findings_.warnings.add(*why);
}

// A filter on the result, as for outliers, is meant to come after the reducer.
void PathRows::check_reducer_in_calculation(const Step& step, Warnings& warnings) const {
  const std::string& name = values_[step.result].name;
  const auto is_calculated = [&](const std::string& column) { return calculated_.contains(column); };
  if (std::ranges::none_of(step.formula.steps, is_reducer) || !is_calculated(name)) return;
  const bool is_grouped = std::ranges::any_of(plan_.by, [&](const std::string& key) {
    return positions_.contains(key) && !values_[positions_.at(key)].outline().shape.empty();
  });
  const bool is_filtered =
      drops_first_rows(query_) || (!query_.where.empty() && std::ranges::none_of(compared_, is_calculated));
  if (!is_grouped && !is_filtered) return;
  warnings.add(
      fmt::format("the reducer in '{}={}' takes all of a path's rows, whatever the filters and groups; "
                  "Query::per_run gives one value for each run, and StatsQuery::derive one for each group",
                  name, step.formula.text));
}

// A column may have the name of a run and not be one, as the replica that is at some temperature just now.
void PathRows::check_runs(Batch& batch) const {
  if (!query_.runs.empty() || batch.runs.empty() || !plan_.over.empty() || per_run_) return;
  Names keys = plan_.by;
  std::erase_if(keys, [&](const std::string& key) { return !batch.table.contains(key) || is_source_name(key); });
  for (const Field& field : batch.table.select(batch.runs).schema().fields) {
    if (field.origin != Origin::convention || is_source_name(field.name) || is_among(keys, field.name)) continue;
    const Table& table = batch.table;
    const bool is_each_its_own =
        keys.empty() && table.rows() > 1 && find_groups(table, {field.name}).first_rows.size() == table.rows();
    if (!is_each_its_own && !comes_and_goes(table, keys, {field.name})) continue;
    Names with_it = keys;
    with_it.insert(with_it.begin(), source_column);
    batch.warnings.add(fmt::format(
        "rows that differ in '{}' are taken for independent runs; if they are one series, say Query::runs {}",
        field.name, fmt::join(with_it, ",")));
  }
}

}  // namespace datafs::detail

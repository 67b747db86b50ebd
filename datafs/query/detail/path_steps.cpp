// `PathRows`: the steps that the parts of a run share, and `Query::total`.
#include <algorithm>

#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

// The errors of the parts' values give no error of their sum or mean, since the parts may be correlated.
Array at_each_step(const StepSurvey& survey, const Field& field, const Names& summed) {
  if (is_among(summed, field.name)) return survey.reduced(field.name, "sum");
  const bool is_error = field.role == Role::error;
  const bool is_error_of_a_sum = is_error && is_among(summed, field.of);
  if (!is_error_of_a_sum && survey.is_global(field.name)) return survey.reduced(field.name, "first");
  if (!is_error && field.type != DType::string) return survey.reduced(field.name, "mean");
  return Array::blank(field.type, survey.steps(), field.cell);
}

}  // namespace

RunKeys PathRows::keys_of_steps() const {
  const Table known = columns_that_may_have_roles();
  const RoleOptions roles{query_.runs, query_.index};
  RunKeys keys = run_keys(known, run_columns(known, roles), union_of(query_.runs, query_.index));
  keys.steps = query_.index.empty() ? step_columns(known) : known.schema(roles).index;
  return keys;
}

bool PathRows::has_reducers() const {
  return std::ranges::any_of(steps_,
                             [](const Step& step) { return std::ranges::any_of(step.formula.steps, is_reducer); });
}

// None if it has no parts, or if nothing will reduce its rows.
RunKeys PathRows::keys_to_mark_steps_by() const {
  if (!(shows_step_marks() || has_reducers()) || std::ranges::none_of(values_, tells_parts_apart)) return {};
  const RunKeys keys = keys_of_steps();
  return keys.parts.empty() ? RunKeys() : keys;
}

// Each level of a `Log` has its own parts and steps.
void PathRows::mark_steps(const RunKeys& keys) {
  if (keys.parts.empty()) return;
  index_names();
  const auto makes_a_key = [&](const Step& step) { return is_among(keys.all(), values_[step.result].name); };
  if (std::ranges::any_of(steps_, makes_a_key)) compute_now();
  std::vector<Pinned> unmarked = values_;
  for (const std::string& part : keys.parts) {
    const auto is_elsewhere = [&](const std::string& name) { return levels_.mismatch({part, name}).has_value(); };
    std::vector<Pinned> level, others;
    for (Pinned& value : unmarked) (is_elsewhere(value.name) ? others : level).push_back(std::move(value));
    unmarked = std::move(others);
    const Table table = Table::of_values(std::move(level), query_.short_columns);
    RunKeys own = keys;
    for (Names* names : {&own.runs, &own.parts, &own.steps})
      std::erase_if(*names, [&](const std::string& name) { return !table.contains(name); });
    if (!own.parts.empty()) mark_steps_of_level(table, own);
  }
  index_names();
}

// What is calculated is global if all that it is made of is. So a condition that no part ever meets is not.
void PathRows::mark_steps_of_level(const Table& level, const RunKeys& keys) {
  const StepSurvey survey(level, keys, position_);
  if (!survey.has_repeats()) return;
  std::map<std::string, bool> is_global;
  for (const std::string& name : level.names()) is_global[name] = survey.is_global(name);
  const auto is_of_parts = [&](const std::string& name) { return is_global.contains(name) && !is_global.at(name); };
  for (const Step& step : steps_) {
    const Names inputs = step.formula.columns(step.formula.last(), is_reducer);
    const auto result = is_global.find(values_[step.result].name);
    if (result != is_global.end()) result->second = std::ranges::none_of(inputs, is_of_parts);
  }
  const bool weigh_alike = !is_of_parts(weight_.empty() ? weight_of_steps_ : weight_);
  const std::vector<std::size_t> shown = shows_step_marks() ? chosen_ : std::vector<std::size_t>();
  for (const auto& [name, global] : is_global) {
    if (name != setup_.label && std::ranges::count(shown, positions_.at(name)) != 0) chosen_.push_back(values_.size());
    values_.push_back(survey.mark(name, global && weigh_alike));
  }
}

std::size_t PathRows::calculations_before_totals() const {
  std::size_t count = query_.calc.size();
  while (count != 0 && !is_among(query_.total, query_.calc[count - 1].name)) --count;
  return count;
}

void PathRows::calculate_for_totals() {
  if (steps_.empty()) return;
  find_weight_of_steps();
  find_roles();
  mark_steps(keys_to_mark_steps_by());
  compute_now();
  std::erase_if(values_, [](const Pinned& value) { return is_step_mark(value.name); });
  runs_ = parts_ = steps_of_parts_ = index_ = outer_ = {};
}

// The total of a stat of a `Log` is that of its mean.
Names PathRows::summed_columns(const RunKeys& keys) {
  Names summed;
  for (const std::string& name : query_.total) {
    const std::string column = positions_.contains(name) ? name : name + "/mean";
    if (!positions_.contains(column)) note_lacking(name);
    if (is_among(keys.all(), column))
      fail(std::errc::invalid_argument, "'{}' tells steps, parts or runs apart, so Query::total cannot sum it", name);
    summed.push_back(column);
  }
  return summed;
}

void PathRows::take_totals() {
  std::erase_if(values_, [&](const Pinned& value) { return !is_readable(value, findings_.warnings); });
  index_names();
  for (std::size_t c = 0, count = calculations_before_totals(); c < count; ++c)
    add_step(query_.calc[c].name, query_.calc[c].expression);
  calculate_for_totals();
  const RunKeys keys = keys_of_steps();
  const Names summed = summed_columns(keys);
  const Table table = Table::of_values(std::exchange(values_, {}), query_.short_columns);
  doing("take the totals of", path(), [&] { levels_.check(table.names()); });
  const StepSurvey survey(table, keys);
  const Names keys_of_groups = union_of(plan_.by, plan_.over);
  for (const Field& field : table.schema({query_.runs, query_.index}).fields) {
    const std::size_t c = table.position(field.name);
    const bool is_summed = is_among(summed, field.name);
    if (is_among(keys_of_groups, field.name) && !is_summed && field.role != Role::index &&
        !survey.is_global(field.name)) {
      fail(std::errc::invalid_argument, "'{}' differs between the rows of a step, so with Query::total it is no key",
           field.name);
    }
    if (is_among(keys.parts, field.name)) continue;
    if (table.is_constant(c) && !is_summed) {
      values_.push_back(table.source(c));
      continue;
    }
    const Array column = doing("take the total of", field.name, [&] { return at_each_step(survey, field, summed); });
    values_.emplace_back(Pinned::value(field.name, column)).shared_meta = table.source(c).shared_meta;
  }
  index_names();
}

}  // namespace datafs::detail

// `PathRows`: the state of its run, the weights of its rows, and `Query::per_run`.
#include "datafs/io/status.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/table/detail/aggregator.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {
namespace {

// Only a zip has one.
std::optional<RunState> state_of_run(Files& files, const std::string& path) {
  const SplitPath split = files.split(path);
  const auto file = split.is_folder ? std::nullopt : find_run_file(split.on_disk);
  return file ? std::optional(run_status(*file).state) : std::nullopt;
}

}  // namespace

void PathRows::find_state(Files& files) {
  const bool chooses_runs = !query_.per_run.empty() && !query_.unfinished;
  const auto is_its_own = [](const Pinned& value) { return selects(state_column, value.name); };
  const bool is_asked_for = setup_.names_state && std::ranges::none_of(values_, is_its_own);
  if (!chooses_runs && !is_asked_for) return;
  const std::optional<RunState> state = state_of_run(files, path());
  is_taken_ = !chooses_runs || state.value_or(RunState::finished) == RunState::finished;
  if (!is_asked_for) return;
  const Array text = state ? Array(to_string(*state)) : Array::blank(DType::string, 1).reshaped({});
  declare(values_.emplace_back(Pinned::value(state_column, text)), Role::parameter);
}

// An expression of no column, such as 1, weighs nothing.
void PathRows::find_weight() {
  if (!query_.weight.empty()) {
    const Formula formula = parse_formula(query_.weight, [this](const std::string& name) { return has(name); });
    if (formula.columns(formula.last()).empty()) return;
    weight_ = formula.steps.size() == 1 ? formula.steps.front().name : calculated_weight;
    if (weight_ == calculated_weight) add_step(calculated_weight, query_.weight);
    return;
  }
  const auto is_weight = [](const Pinned& value) {
    return directory_of_column(value.name).empty() && declared_role(value) == Role::weight;
  };
  const auto declared = std::ranges::find_if(values_, is_weight);
  if (declared == values_.end()) return;
  // The weights are of a run's rows against each other, and not of runs at one step.
  const Schema roles = schema();
  const bool is_one_step =
      is_among(plan_.by, roles.x) || (!roles.index.empty() && is_among(plan_.by, roles.index.back()));
  if (!is_one_step) weight_ = declared->name;
}

void PathRows::add_per_run() {
  per_run_.emplace(query_.per_run, [this](const std::string& name) { return has(name); });
  for (const std::string& name : per_run_->inputs()) {
    if (!has(name)) note_lacking(name);
  }
  for (const Formula& formula : per_run_->formulas())
    doing("evaluate", formula.text, [&] { levels_.check(formula.columns(formula.last())); });
  if (!query_.where.empty()) condition_ = steps_[find_step(condition_name)].formula;
}

std::size_t PathRows::find_step(const std::string& name) const {
  return static_cast<std::size_t>(std::ranges::find(steps_, positions_.at(name), &Step::result) - steps_.begin());
}

// The label, what tells runs apart, the parameters, and whatever else is asked for.
Names PathRows::choose_for_per_run() {
  const Names& results = per_run_->names();
  Names named = union_of(union_of(plan_.by, plan_.over), union_of(query_.runs, plan_.keys));
  std::erase_if(named, [&](const std::string& name) { return is_among(results, name); });
  Names all;
  for (const Pinned& value : values_) {
    if (value.name == condition_name || value.name == calculated_weight || is_among(results, value.name)) continue;
    all.push_back(value.name);
    const bool has_one_value = declared_role(value) == Role::parameter && !has_changed_in_its_run(value);
    const bool is_parameter = has_one_value || is_among(runs_, value.name);
    if (is_parameter && plan_.columns.empty() && plan_.takes_all) named.push_back(value.name);
  }
  for (const std::string& name : plan_.columns) {
    if (!ColumnFinder(results).find(name).empty()) continue;
    const std::vector<std::size_t> found = ColumnFinder(all).find(name);
    if (found.empty()) note_lacking(name);
    for (const std::size_t i : found) named.push_back(all[i]);
  }
  for (const std::string& name : union_of(union_of({}, {setup_.label}), union_of(named, runs_))) {
    if (positions_.contains(name) && !is_among(results, name)) {
      kept_by_run_.push_back(name);
    } else if (!is_source_name(name) && !is_among(results, name)) {
      note_lacking(name);
    }
  }
  Names chosen = union_of(union_of(kept_by_run_, per_run_->inputs()), union_of(outer_, {weight_}));
  std::erase_if(chosen, [&](const std::string& name) { return !positions_.contains(name); });
  return chosen;
}

// The condition, if nothing is known of what the run measures.
Array PathRows::may_match(std::vector<Pinned>& values, const Names& keys) const {
  if (!condition_) return true;
  const Scope of_rows = scope_over(values);
  Scope of_run{.column = [&](const std::string& name) {
    const Array column = of_rows.column(name);
    const bool is_known = column.is_scalar() || is_among(keys, name);
    return is_known ? column : Array::blank(column.dtype(), column.rows(), column.cell());
  }};
  of_run.known = [&](std::size_t step) {
    return is_reducer(condition_->steps[step]) ? std::optional(evaluate(of_rows, *condition_, step)) : std::nullopt;
  };
  const Array truth = evaluate(of_run, *condition_);
  return truth.is_scalar() && truth.is_missing(0) ? Array(false) : truth;
}

Names PathRows::keys_of_runs(const std::vector<Pinned>& values) const {
  Names keys = series_of(values, true);
  for (const std::string& key : plan_.by) {
    if (is_among(kept_by_run_, key) && !values[positions_.at(key)].outline().shape.empty())
      keys = union_of(keys, {key});
  }
  return keys;
}

void PathRows::reduce_to_runs(PerRun::Path runs, Batch& batch) const {
  runs.kept = kept_by_run_;
  runs.weight = weight_;
  runs.is_taken = is_taken_;
  batch.table = per_run_->rows(runs, batch.warnings);
  std::erase_if(batch.runs, [&](const std::string& name) { return !is_among(kept_by_run_, name); });
  if (plan_.reduces) batch.left_out = per_run_->left_out(batch.table, plan_.by, is_taken_);
  if (is_taken_ || batch.table.rows() == 0) return;
  batch.warnings.add("a run that has not finished is left out, unless Query::unfinished is given,", path());
  if (!plan_.reduces) batch.table = batch.table.slice(0, 0);
}

}  // namespace datafs::detail

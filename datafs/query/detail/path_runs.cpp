// `PathRows`: the state of its run, the weights of its rows, and `Query::per_run`.
#include <fmt/ranges.h>

#include "datafs/io/status.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/series_names.hpp"
#include "datafs/query/detail/compared_runs.hpp"
#include "datafs/query/detail/merged_summaries.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/query/labels.hpp"
#include "datafs/table/detail/aggregator.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {

void PathRows::find_reach() {
  std::vector<Pinned> values;
  Warnings said_elsewhere;
  std::ranges::copy_if(values_, std::back_inserter(values),
                       [&](const Pinned& value) { return is_readable(value, said_elsewhere); });
  const Table table = Table::of_values(std::move(values));
  const Names runs = run_keys(table, run_columns(table, {query_.runs, query_.index})).runs;
  if (!runs.empty() && count_settings(table, runs) > 1) return;
  const Schema schema = table.schema();
  Names keys;
  for (const Field& field : schema.fields) {
    const bool is_key =
        is_among(plan_.by, field.name) || std::ranges::count(setup_.path_fields, field.name, &Pinned::name) != 0;
    if (is_key && field.role != Role::index && !is_seed(field)) keys.push_back(field.name);
  }
  findings_.reach = {reach_of(table, schema, [] { return false; }),
                     table.rows() == 0 ? "" : keys_text(table, keys, table.rows() - 1)};
}

// A log that has only its first step is none.
bool PathRows::is_summary(const std::vector<Pinned>& own) const {
  const bool is_pooled = (plan_.reduces || plan_.aligned || plan_.is_drawn) && query_.paths.size() > 1;
  if (!is_pooled || !query_.per_run.empty() || query_.parts) return false;
  const auto has_index = [&](const std::string& directory) {
    return std::ranges::any_of(own, [&](const Pinned& other) {
      return directory.starts_with(directory_of_column(other.name)) &&
             declared_role(other).value_or(conventional_role(other.name)) == Role::index;
    });
  };
  const bool takes_all = plan_.columns.empty() && plan_.takes_all;
  std::set<std::string> with_series;  // directories
  bool has_any = false;
  for (const Pinned& value : own) {
    Warnings said_elsewhere;
    if ((!takes_all && !setup_.is_named(value.name)) || !is_readable(value, said_elsewhere)) continue;
    const Outline outline = value.outline();
    if (!outline.shape.empty() && outline.rows() != 1) return false;
    has_any = true;
    if (!outline.shape.empty()) with_series.emplace(directory_of_column(value.name));
  }
  return has_any && std::ranges::none_of(with_series, has_index);
}

// A query that names the state of summaries chooses among them itself.
void PathRows::find_state(Files& files) {
  const bool chooses_runs = (!query_.per_run.empty() || (is_summary_ && !setup_.names_state)) && !query_.unfinished;
  const auto is_its_own = [](const Pinned& value) { return selects(state_column, value.name); };
  const bool is_asked_for = setup_.names_state && std::ranges::none_of(values_, is_its_own);
  const bool is_for_batches = plan_.needs_state && !query_.parts;  // a part may die, and its run go on
  const bool is_pooled = !chooses_runs && pools_runs_unasked();
  if (!chooses_runs && !is_asked_for && !is_for_batches && !is_pooled) return;
  const std::optional<RunState> state = state_of_run(files, path());
  if (is_pooled && state && state != RunState::finished && state != RunState::running)
    doubtful_state_ = to_string(*state);
  if (state && is_for_batches) state_ = to_string(*state);
  is_unfinished_ = chooses_runs && state.value_or(RunState::finished) != RunState::finished;
  if (chooses_runs && plan_.incomplete && plan_.incomplete->contains(position_)) {
    is_unfinished_ = true;
    why_incomplete_ = plan_.incomplete->at(position_);
  }
  for (const Pinned& value : values_) {
    if (chooses_runs && value.meta().contains(state_key)) states_of_merged_runs_ = value.name;
  }
  if (!is_asked_for) return;
  const Array text = state ? Array(to_string(*state)) : Array::blank(DType::string, 1).reshaped({});
  declare(values_.emplace_back(Pinned::value(state_column, text)), Role::parameter);
}

// Whether the rows of several runs are taken together, and the query says nothing of their states.
bool PathRows::pools_runs_unasked() const {
  if (query_.paths.size() < 2 || query_.unfinished || query_.parts || setup_.names_state) return false;
  const bool pools = plan_.is_drawn ? plan_.draws_means : plan_.reduces || plan_.aligned;
  return pools && !is_among(plan_.by, source_column);
}

void PathRows::warn_of_doubtful_state(Batch& batch) const {
  static constexpr Caveat unfinished{
      "rows of runs that have not finished are included; Query::where 'state == \"finished\"' leaves them out",
      nullptr};
  if (doubtful_state_.empty() || !batch.is_first || (batch.is_last && batch.table.rows() == 0)) return;
  Warnings named;
  named.add(unfinished, [&] { return fmt::format("{} ({})", path(), doubtful_state_); });
  batch.warnings.merge(named);
}

// Statistics still get its keys and parameters, so that its group has a row in which to count it.
void PathRows::leave_out_summary(Batch& batch) const {
  const Table& row = batch.table;
  if (row.rows() == 0) return;
  warn_of_unfinished(path(), batch.warnings);
  batch.left_out = mark_of_unfinished(row, plan_.by);
  const Names keys = union_of(union_of(plan_.by, plan_.over), union_of(query_.runs, {setup_.label, weight_}));
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < row.columns(); ++c) {
    Pinned& value = values.emplace_back(value_of_column(row, c));
    if (is_among(keys, value.name) || declared_role(value) == Role::parameter) continue;
    value.array = Array::blank(value.outline().dtype, 1, value.outline().cell());
    value.source = nullptr;
  }
  batch.table = plan_.reduces && !plan_.is_drawn ? Table::of_values(std::move(values)) : row.slice(0, 0);
}

std::string PathRows::declared_weight() const {
  const auto is_weight = [](const Pinned& value) {
    const std::string_view directory = directory_of_column(value.name);
    const bool is_sum_of_a_stat = last_name_of_column(value.name) == "sum" && directory_of_column(directory).empty();
    return (directory.empty() || is_sum_of_a_stat) && declared_role(value) == Role::weight;
  };
  const auto found = std::ranges::find_if(values_, is_weight);
  return found == values_.end() ? "" : found->name;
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
  const std::string declared = declared_weight();
  if (declared.empty()) return;
  if (has_grid(query_) && !query_.per_run.empty())
    fail(std::errc::invalid_argument,
         "'{}' weighs the rows as they were logged; with Query::grid, name it with Query::weight to have it "
         "interpolated, or give that 1 to weigh nothing",
         declared);
  if (has_grid(query_)) return;
  // The weights are of a run's rows against each other, and not of runs at one step.
  const Schema roles = schema();
  const bool is_one_step =
      is_among(plan_.by, roles.x) || (!roles.index.empty() && is_among(plan_.by, roles.index.back()));
  if (!is_one_step) weight_ = declared;
}

// One that is calculated comes too late for them.
void PathRows::find_weight_of_steps() {
  if (steps_.empty()) return;
  weight_of_steps_ = query_.weight.empty() ? declared_weight() : weight_;
  const auto makes_it = [&](const Step& step) { return values_[step.result].name == weight_of_steps_; };
  if (std::ranges::any_of(steps_, makes_it)) weight_of_steps_.clear();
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

Names PathRows::keys_of_groups() const {
  Names keys = plan_.by;
  for (const Pinned& value : values_) {
    if (plan_.is_by_parameters && has_changed_in_its_run(value) && !is_bookkeeping_name(value.name))
      keys.push_back(value.name);
  }
  return keys;
}

// The label, what tells runs apart, the parameters, and whatever else is asked for.
Names PathRows::choose_for_per_run() {
  const Names& results = per_run_->names();
  Names named = union_of(union_of(keys_of_groups(), plan_.over), union_of(query_.runs, plan_.keys));
  std::erase_if(named, [&](const std::string& name) { return is_among(results, name); });
  const Names runs = keys_of_parts(runs_, {}).runs;
  Names all;
  for (const Pinned& value : values_) {
    if (value.name == condition_name || value.name == calculated_weight || is_among(results, value.name)) continue;
    all.push_back(value.name);
    const bool has_one_value = declared_role(value) == Role::parameter && !has_changed_in_its_run(value);
    const bool is_parameter = has_one_value || is_among(runs, value.name);
    if (is_parameter && plan_.columns.empty() && plan_.takes_all) named.push_back(value.name);
  }
  for (const std::string& name : plan_.columns) {
    if (!ColumnFinder(results).find(name).empty()) continue;
    const std::vector<std::size_t> found = ColumnFinder(all).find(name);
    if (found.empty()) note_lacking(name);
    for (const std::size_t i : found) named.push_back(all[i]);
  }
  for (const std::string& name : union_of(union_of({}, {setup_.label}), union_of(named, runs))) {
    if (positions_.contains(name) && !is_among(results, name)) {
      kept_by_run_.push_back(name);
    } else if (!is_source_name(name) && !is_among(results, name)) {
      note_lacking(name);
    }
  }
  Names chosen = union_of(union_of(kept_by_run_, per_run_->inputs()), union_of(outer_, {weight_, frames_}));
  chosen = union_of(std::move(chosen), union_of(parts_, steps_of_parts_));
  std::erase_if(chosen, [&](const std::string& name) { return !positions_.contains(name); });
  return chosen;
}

// Other columns are looked at only if a counter repeats, since that may mean reading them.
Names PathRows::choose_possible_labels() const {
  const auto has_rows_of = [](const Pinned& value, std::size_t rows) {
    Warnings said_elsewhere;
    return is_readable(value, said_elsewhere) && value.outline().shape.size() == 1 && value.outline().rows() == rows;
  };
  Names named = union_of(union_of(kept_by_run_, parts_), union_of(per_run_->inputs(), {states_of_merged_runs_}));
  for (const Step& step : steps_) named = union_of(std::move(named), step.formula.columns(step.formula.last()));
  std::size_t rows = 0;
  for (const std::string& name : named) {
    if (positions_.contains(name)) rows = std::max(rows, values_[positions_.at(name)].outline().rows());
  }
  Names counters, texts;
  bool repeats = false;
  for (const Pinned& value : values_) {
    if (!is_among(index_, value.name) && !may_be_steps(value.name)) continue;
    if (!has_rows_of(value, rows) || !is_real(value.outline().dtype)) continue;
    counters.push_back(value.name);
    if (repeats) continue;
    const View<double> steps(Table::of_values({value}).column<double>(value.name));
    const double* end = steps.data() + steps.size();
    repeats = std::adjacent_find(steps.data(), end, [](double a, double b) { return !(a < b); }) != end;
  }
  if (!repeats) return {};
  for (const Pinned& value : values_) {
    if (!is_among(named, value.name) && has_rows_of(value, rows) && value.outline().dtype == DType::string)
      texts.push_back(value.name);
  }
  return texts.empty() ? texts : union_of(counters, texts);
}

void PathRows::refuse_mixed_labels(const Table& rows) const {
  if (possible_labels_.empty()) return;
  const Names runs = union_of({PerRun::run_number}, parts_);
  Names columns = union_of(union_of(runs, possible_labels_), per_run_->inputs());
  std::erase_if(columns, [&](const std::string& name) { return !rows.contains(name); });
  std::vector<Pinned> values;
  values.reserve(columns.size());
  for (const std::string& name : columns) values.push_back(value_of_column(rows, rows.position(name)));
  const std::vector<RowLabel> labels =
      labels_within_steps(Table::of_values(std::move(values)), per_run_->inputs(), runs);
  if (labels.empty()) return;
  fail(std::errc::invalid_argument,
       "the rows of a run in '{0}' differ in '{1}', and one value would mix them; choose some with Query::where '{2}', "
       "or "
       "keep them apart with StatsQuery::by {1}",
       path(), labels.front().column, labels.front().conditions.front());
}

// They go by their names, since a look at every column may mean reading it.
Names PathRows::choose_splits() const {
  Names splits;
  if (query_.flatten || std::ranges::none_of(plan_.by, may_be_steps)) return splits;
  for (const Pinned& value : values_) {
    Warnings said_elsewhere;
    if (!suggests_a_split(value.name) || !is_readable(value, said_elsewhere)) continue;
    if (value.outline().dtype == DType::string && value.outline().shape.size() == 1) splits.push_back(value.name);
  }
  return splits;
}

void PathRows::refuse_mixed_splits(const Table& rows) const {
  if (splits_.empty()) return;
  Names keys = union_of(union_of(plan_.by, plan_.over), union_of(query_.runs, runs_)), measured;
  std::erase_if(keys, [&](const std::string& name) { return !rows.contains(name); });
  for (const Field& field : rows.schema().fields) {
    if (field.role == Role::measure && is_real(field.type) && !is_step_mark(field.name)) measured.push_back(field.name);
  }
  for (const RowLabel& label : labels_within_steps(rows, measured, keys)) {
    if (!label.has_held_out || !is_among(splits_, label.column)) continue;
    fail(std::errc::invalid_argument,
         "the rows of a step in '{0}' differ in '{1}', and a statistic would mix them; choose some with Query::where "
         "'{2}', keep them apart by adding {1} to StatsQuery::by, or take them together with Query::runs {1}",
         path(), label.column, label.conditions.front());
  }
}

// The condition, if nothing is known of what the run measures.
Array PathRows::may_match(std::vector<Pinned>& values, const Names& keys) const {
  if (!condition_) return true;
  Scope of_rows = scope_over(values);
  of_rows.weight = weight_of_steps_;
  const auto is_known = [&](const std::string& name) {
    return of_rows.column(name).is_scalar() || is_among(keys, name);
  };
  Scope of_run{.column = [&](const std::string& name) {
    const Array column = of_rows.column(name);
    return is_known(name) ? column : Array::blank(column.dtype(), column.rows(), column.cell());
  }};
  of_run.known = [&](std::size_t step) -> std::optional<Array> {
    const FormulaStep& own = condition_->steps[step];
    if (is_reducer(own)) return evaluate(of_rows, *condition_, step);
    // `isnan` would take what is not known for missing.
    if (own.kind != FormulaStep::Kind::function || own.name != "isnan") return std::nullopt;
    if (std::ranges::all_of(condition_->columns(step, is_reducer), is_known)) return std::nullopt;
    const Array truth = evaluate(of_rows, *condition_, step);
    return Array::blank(truth.dtype(), truth.rows(), truth.cell());
  };
  const Array truth = evaluate(without_rounding_of_keys(of_run, *condition_), *condition_);
  return truth.is_scalar() && truth.is_missing(0) ? Array(false) : truth;
}

Names PathRows::keys_of_runs(const std::vector<Pinned>& values) const {
  Names keys = keys_of_parts(series_of(values, true), union_of(plan_.by, plan_.over)).runs;
  for (const std::string& key : keys_of_groups()) {
    if (is_among(kept_by_run_, key) && !values[positions_.at(key)].outline().shape.empty())
      keys = union_of(keys, {key});
  }
  return keys;
}

// A run that was resumed with another setting is no run of either. It has a row for each, if the setting is a key.
std::function<PerRun::Standing(std::size_t)> PathRows::standings(const std::vector<Pinned>& values,
                                                                 Warnings& warnings) const {
  const Table table = Table::of_values(values);
  Names whole = union_of(runs_, union_of(query_.runs, plan_.over)), settings = union_of(keys_of_groups(), compared_);
  std::erase_if(whole, [&](const std::string& name) { return !table.contains(name); });
  std::erase_if(settings, [&](const std::string& name) {
    return !table.contains(name) || is_among(whole, name) || !has_changed_in_its_run(values[positions_.at(name)]);
  });
  std::vector<std::uint32_t> run_of_row;
  std::map<std::uint32_t, std::size_t> stretches;
  if (!settings.empty()) {
    run_of_row = find_groups(table, whole).all();
    for (const std::size_t row : find_groups(table, union_of(whole, settings)).first_rows) ++stretches[run_of_row[row]];
  }
  return [=, this, &warnings](std::size_t row) {
    const Table first = table.slice(row, row + 1);
    const bool has_state =
        first.contains(states_of_merged_runs_) && !first.column(states_of_merged_runs_).is_missing(0);
    if (is_unfinished_ ||
        (has_state && first.column(states_of_merged_runs_).text(0) != to_string(RunState::finished))) {
      warn_of_unfinished(name_of_run(first), warnings);
      return PerRun::Standing::unfinished;
    }
    if (settings.empty() || (stretches.at(run_of_row[row]) == 1 && !PerRun::lacks_a_setting(first)))
      return PerRun::Standing::taken;
    warnings.add(
        fmt::format(
            "a run in which '{0}' has changed is left out, unless Query::runs source,{0} makes a run of each stretch,",
            fmt::join(settings, ",")),
        name_of_run(first));
    return PerRun::Standing::changed;
  };
}

void PathRows::warn_of_unfinished(const std::string& run, Warnings& warnings) const {
  warnings.add(std::string(unfinished_is_left_out),
               why_incomplete_.empty() ? run : fmt::format("{} ({})", run, why_incomplete_));
}

std::string PathRows::name_of_run(const Table& row) const {
  const bool has_source = row.contains(source_column) && row.column(source_column).dtype() == DType::string;
  return has_source ? std::string(row.column(source_column).text(0)) : path();
}

void PathRows::reduce_to_runs(PerRun::Path runs, Batch& batch) const {
  refuse_mixed_labels(runs.left);
  runs.kept = kept_by_run_;
  runs.weight = weight_;
  runs.parts = keys_of_parts(parts_, kept_by_run_);
  const PerRun::Runs found = per_run_->rows(runs, batch.warnings);
  std::erase_if(batch.runs, [&](const std::string& name) { return !is_among(kept_by_run_, name); });
  if (plan_.reduces) batch.left_out = per_run_->left_out(found, plan_.by);
  const auto is_taken = [&](std::size_t row) { return found.standings[row] == PerRun::Standing::taken; };
  batch.table = plan_.reduces ? found.rows : found.rows.filter(is_taken);
}

}  // namespace datafs::detail

// `PathRows`: cutting batches from the columns that are needed, and computing them.
#include <algorithm>
#include <set>

#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/rounded_keys.hpp"
#include "datafs/table/detail/select.hpp"
#include "datafs/table/detail/spool.hpp"

namespace datafs::detail {
namespace {

bool takes_one_row_at_a_time(const Formula& formula) {
  return std::ranges::none_of(formula.steps, [](const FormulaStep& step) {
    return is_reducer(step) || step.kind == FormulaStep::Kind::along_rows;
  });
}

bool is_comparison(const FormulaStep& step) {
  return step.kind == FormulaStep::Kind::function && is_among({"==", "!=", "<", "<=", ">", ">="}, step.name);
}

void load(Pinned& value) {
  if (value.source) value.array = std::exchange(value.source, nullptr)->elements();
}

Pinned window_of(Pinned value, RowRange rows) {
  if (!value.source) {
    if (!value.array.is_scalar()) value.array = value.array.slice(rows.begin, rows.end);
  } else if (const Outline outline = value.outline(); !outline.shape.empty()) {
    value.source = window_on(value.source, {std::min(rows.begin, outline.rows()), std::min(rows.end, outline.rows())});
  }
  return value;
}

}  // namespace

Pinned flattened(const Pinned& value) {
  const Array array = value.elements();
  return Pinned::value(value.name, array.reshaped({array.size()}));
}

void PathRows::cut_into_batches() {
  constexpr std::ptrdiff_t most_loaded = 16;
  std::size_t widest = 1;
  length_ = least_rows_;
  for (const Pinned& value : values_) {
    const Outline outline = value.outline();
    length_ = std::max(length_, outline.rows());
    widest = std::max(widest, count_of(outline.cell()));
  }
  end_ = std::min(length_, plan_.rows.end);
  begin_ = std::min(plan_.rows.begin, end_);
  if (drops_first_rows(query_)) prepare_burn_in();
  batch_rows_ = rows_in_a_batch(widest);
  const auto must_be_loaded = [&](const Pinned& value) {
    return value.source && value.outline().rows() > batch_rows_ && !value.source->reads_in_part();
  };
  const bool cuts_blocks_by_step = !parts_.empty() && !plan_.expressions.empty();
  const bool needs_all_rows = plan_.whole_paths || cuts_blocks_by_step || per_run_ || !per_frame_.empty() ||
                              needs_whole_frames_ || settles_in_batch_ || has_grid(query_) || query_.flatten ||
                              query_.short_columns != ShortColumns::pad;
  if (needs_all_rows || std::ranges::count_if(values_, must_be_loaded) > most_loaded)
    batch_rows_ = std::max<std::size_t>(end_, 1);
  cut_between_steps();
  if (batches() == 1 && end_ - begin_ == length_) return;
  for (Pinned& value : values_) {
    if (value.source && (must_be_loaded(value) || value.outline().shape.empty())) load(value);
  }
  if (!std::ranges::all_of(steps_, takes_one_row_at_a_time, &Step::formula)) compute_now();
}

// The levels of a `Log` each have their own steps, so together they are one batch.
void PathRows::cut_between_steps() {
  if (batches() == 1 || chosen_.empty() || !is_step_mark(values_[chosen_.back()].name)) return;
  const Array& numbers = values_[chosen_.back()].array;
  const auto is_alike = [&](std::size_t i) {
    return !is_step_mark(values_[i].name) || values_[i].array.bytes().data() == numbers.bytes().data();
  };
  const bool can_cut = begin_ == 0 && end_ == numbers.rows() && std::ranges::all_of(chosen_, is_alike);
  cuts_ = can_cut ? batches_of_steps(numbers, batch_rows_) : std::vector<RowRange>{{begin_, end_}};
}

std::size_t PathRows::batches() const {
  if (!cuts_.empty()) return cuts_.size();
  return (end_ - begin_ + batch_rows_ - 1) / batch_rows_ + (begin_ == end_ ? 1 : 0);
}

RowRange PathRows::rows_of_batch(std::size_t number) const {
  if (!cuts_.empty()) return cuts_[number];
  return {begin_ + number * batch_rows_, std::min(begin_ + (number + 1) * batch_rows_, end_)};
}

// For all the rows at once. What does not fit in memory lies in scratch files.
void PathRows::compute_now() {
  compute(values_, findings_.warnings);
  steps_.clear();
}

// The first rows of a lone run are not even read.
void PathRows::prepare_burn_in() {
  const auto is_key = [&](const Step& step) {
    const auto has_it = [&](const Names* keys) { return is_among(*keys, values_[step.result].name); };
    return std::ranges::any_of(std::array{&plan_.by, &plan_.over, &query_.runs, &query_.index}, has_it);
  };
  if (std::ranges::any_of(steps_, is_key)) compute_now();
  series_ = query_.burn_in.rows == 0 ? series_of(values_, true) : series_for_fixed_burn_in();
  const bool is_one_run = series_.empty() && query_.short_columns == ShortColumns::pad;
  settles_in_batch_ = query_.burn_in.automatic;
  if (query_.burn_in.rows == 0) {
    if (is_one_run && query_.where.empty() && length_ > batch_rows) settle_now();
    return;
  }
  if (is_one_run) {
    begin_ = std::min(query_.burn_in.rows, end_);
    return burn_in_.count_fixed(end_, begin_);
  }
  kept_ = burn_in_.rows_after_fixed(Table::of_values(values_), keys_of_parts(series_, {}), query_.burn_in.rows);
}

void PathRows::settle_now() {
  compute_now();
  std::vector<Pinned> shown;
  for (const std::size_t i : chosen_) shown.push_back(values_[i]);
  const Table table = Table::of_values(std::move(shown));
  if (!setup_.label.empty()) findings_.warnings.context = " in " + path();
  begin_ = table.rows() -
           burn_in_.drop_unsettled(table, {}, burn_in_voters(table), plan_.columns, findings_.warnings).rows();
  settles_in_batch_ = false;
}

std::size_t PathRows::bytes_held() const {
  std::size_t bytes = 0, of_marks = 0;
  for (const Pinned& value : values_) {
    if (is_step_mark(value.name)) {
      of_marks = value.array.bytes().size();  // they share their numbers
    } else {
      bytes += value.array.bytes().size();
    }
  }
  return bytes + of_marks;
}

Scope PathRows::scope_over(std::vector<Pinned>& values) const {
  Scope scope;
  scope.column = [this, &values](const std::string& name) -> Array {
    const auto found = positions_.find(name);
    if (found == positions_.end())
      return name == source_column ? Array(source_of_rows(setup_, position_))
                                   : Array(std::numeric_limits<double>::quiet_NaN());
    load(values[found->second]);
    if (query_.short_columns == ShortColumns::pad) return values[found->second].array;
    return Table::of_values(values, query_.short_columns).column(name);
  };
  scope.mark = [this, &values](const std::string& name) {
    const auto found = positions_.find(name);
    return found == positions_.end() ? std::nullopt : std::optional(values[found->second].array);
  };
  return scope;
}

// So `T == 0.3` takes the rows that `by` puts under 0.3.
Scope PathRows::without_rounding_of_keys(const Scope& scope, const Formula& condition) const {
  const auto is_key = [&](std::size_t at) {
    const FormulaStep& step = condition.steps[at];
    const auto found = step.kind == FormulaStep::Kind::column ? positions_.find(step.name) : positions_.end();
    if (found == positions_.end()) return false;
    const Pinned& value = values_[found->second];
    return value.outline().dtype == DType::float64 &&
           (declared_role(value) == Role::parameter || is_among(plan_.by, step.name));
  };
  std::set<std::size_t> sides;
  for (const FormulaStep& step : condition.steps) {
    if (is_comparison(step) && std::ranges::any_of(step.arguments, is_key))
      sides.insert(step.arguments.begin(), step.arguments.end());
  }
  Scope rounding = scope;
  if (sides.empty()) return rounding;
  rounding.known = [&scope, &condition, sides](std::size_t step) -> std::optional<Array> {
    if (!sides.contains(step)) return scope.known ? scope.known(step) : std::nullopt;
    const Array side = evaluate(scope, condition, step);
    if (side.dtype() != DType::float64) return side;
    std::vector<double> numbers(side.size());
    std::ranges::transform(side.numbers<double>(), numbers.begin(),
                           [](double x) { return is_nan(x) ? x : without_rounding(x); });
    return Array(std::move(numbers)).reshaped(side.shape());
  };
  return rounding;
}

void PathRows::compute(std::vector<Pinned>& values, Warnings& warnings) const {
  Scope scope = scope_over(values);
  scope.warnings = &warnings;
  scope.weight = weight_of_steps_;
  for (const Step& step : steps_) {
    if (std::ranges::any_of(step.formula.steps, looks_along_runs)) {
      scope.runs = series_of(values, false);
      scope.of_parts = keys_of_parts(scope.runs, union_of(plan_.by, plan_.over));
    }
    const bool is_condition = values[step.result].name == condition_name;
    Array result = evaluate(is_condition ? without_rounding_of_keys(scope, step.formula) : scope, step.formula);
    if (is_condition && (plan_.reduces || per_run_)) warn_of_failed_rows_left_out(scope, step.formula, warnings);
    check_reducer_in_calculation(step, warnings);
    Pinned& value = values[step.result];
    const bool is_element = value.name.ends_with(']');
    value = {.name = value.name,
             .kind = Kind::value,
             .shared_meta = is_element ? value.shared_meta : nullptr,
             .array = std::move(result)};
  }
}

// The condition is a column for a moment, since it may be longer than the chosen ones.
Table PathRows::table_of(std::vector<Pinned> values, RowRange rows) const {
  const bool is_filtered = !query_.where.empty();
  const bool has_only_label = !is_filtered && least_rows_ == 0 && chosen_.size() == 1 && !setup_.label.empty();
  std::vector<Pinned> shown;
  for (const std::size_t i : chosen_) shown.push_back(std::move(values[i]));
  if (is_filtered) shown.push_back(std::move(values[positions_.at(condition_name)]));
  if (least_rows_ != 0)
    shown.push_back(Pinned::value(length_name, Array::blank(DType::float64, rows.end - rows.begin, {0})));
  Table table = Table::of_values(std::move(shown), query_.short_columns);
  if (least_rows_ != 0) table = table.without(length_name);
  return has_only_label || (rows.begin == rows.end && length_ != 0) ? table.slice(0, 0) : table;
}

Table PathRows::filtered(Table table, RowRange rows, Batch& batch) const {
  if (kept_) table = rows_where(table, kept_->slice(rows.begin, rows.end), "");
  if (!query_.where.empty()) {
    const std::size_t condition = table.position(condition_name);
    const Array truth = table.is_constant(condition) ? table.source(condition).array : table.column(condition);
    table = rows_where(table, truth, query_.where).without(condition_name);
  }
  if (settles_in_batch_)
    table = batch.burn_in.drop_unsettled(table, keys_of_parts(series_, union_of(plan_.by, plan_.over)),
                                         burn_in_voters(table), plan_.columns, batch.warnings);
  batch.rounds = CounterRounds(table, outer_);
  return table;
}

// Of the plain columns that are as long as `counter`, also those that are not needed.
Table PathRows::first_rows_along(const std::string& counter, bool are_filtered) const {
  const Shape shape = values_[positions_.at(counter)].outline().shape;
  const RowRange rows{0, std::min(shape.front(), batch_rows)};
  Warnings said_elsewhere;
  std::vector<Pinned> values, along;
  for (const Pinned& value : values_)
    values.push_back(is_readable(value, said_elsewhere) ? window_of(value, rows) : value);
  if (are_filtered) compute(values, said_elsewhere);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_readable(values[i], said_elsewhere) || values[i].outline().shape != Shape{rows.end}) continue;
    if (values_[i].outline().shape == shape || values_[i].outline().shape.empty()) along.push_back(values[i]);
  }
  const Table table = Table::of_values(std::move(along));
  if (!table.contains(condition_name)) return table.loaded();
  return rows_where(table, table.column(condition_name), query_.where).without(condition_name).loaded();
}

Batch PathRows::batch(std::size_t number) const {
  Batch batch{.path = position_,
              .is_first = number == 0,
              .is_last = number + 1 == batches(),
              .runs = runs_,
              .has_whole_index = has_whole_index_,
              .state = state_};
  if (!setup_.label.empty()) batch.warnings.context = " in " + path();
  const RowRange rows = rows_of_batch(number);
  std::vector<Pinned> values;
  values.reserve(values_.size());
  for (const Pinned& value : values_) values.push_back(rows == RowRange{0, length_} ? value : window_of(value, rows));
  compute(values, batch.warnings);
  if (batches() > 1) std::tie(batch.rows_before, batch.rows_of_path) = std::pair(rows.begin - begin_, end_ - begin_);
  if (batch.is_first) batch.burn_in = burn_in_;

  const Names series = has_grid(query_) ? series_of(values, true) : Names();
  if (per_run_) {
    const Names keys = keys_of_runs(values);
    PerRun::Path runs{.may_match = may_match(values, keys), .standing = standings(values, batch.warnings)};
    runs.all = PerRun::with_run_numbers(table_of(std::move(values), rows), keys);
    runs.left = with_frames_counted_once(on_grid(filtered(runs.all, rows, batch), series));
    reduce_to_runs(std::move(runs), batch);
    return batch;
  }
  const Table table =
      with_frames_counted_once(on_grid(filtered(table_of(std::move(values), rows), rows, batch), series));
  refuse_mixed_splits(table);
  batch.table = query_.flatten ? flattened_table(table) : table;
  if (is_unfinished_) leave_out_summary(batch);
  warn_of_doubtful_state(batch);
  if (batch.is_first && plan_.doubts_runs) check_runs(batch);
  return batch;
}

// A column that is named has a say, and else a measure that was asked for.
Names PathRows::burn_in_voters(const Table& table) const {
  const Selector asked(plan_.columns);
  const auto asks_for = [&](const std::string& name) {
    return plan_.columns.empty() ? plan_.takes_all && name != weight_ : asked.selects(name);
  };
  Names voters;
  for (const Field& field : table.schema({query_.runs, query_.index}).fields) {
    const std::string& name = field.name;
    if (is_step_mark(name)) continue;
    const bool is_key = is_among(series_, name) || is_among(plan_.by, name) || is_among(plan_.over, name);
    const bool is_asked = per_run_ ? is_among(per_run_->inputs(), name) : asks_for(name);
    const bool may_be_a_duration =
        field.role == Role::index && field.origin == Origin::convention && !is_counter_name(name);
    const bool is_measure = field.role == Role::measure || may_be_a_duration;
    if (asked.names(name) || (is_measure && !is_key && (is_asked || is_among(plan_.measured, name))))
      voters.push_back(name);
  }
  return voters;
}

// Keys are repeated for each element, so then all the other columns must have as many.
Table PathRows::flattened_table(const Table& table) const {
  const auto is_key = [&](std::size_t c) {
    const Pinned& column = table.source(c);
    const auto has_it = [&](const Names* keys) { return is_among(*keys, column.name); };
    return column.outline().shape.size() == 1 &&
           (column.name == weight_ ||
            std::ranges::any_of(std::array{&plan_.keys, &plan_.by, &plan_.over, &query_.runs}, has_it));
  };
  std::set<std::size_t> cell_sizes;
  bool has_keys = false;
  const Selector asked(plan_.columns);
  for (std::size_t c = 0; c < table.columns(); ++c) {
    has_keys = has_keys || is_key(c);
    const bool is_asked = plan_.columns.empty() || asked.selects(table.source(c).name);
    if (is_asked && !is_key(c) && !table.is_constant(c)) cell_sizes.insert(count_of(table.source(c).outline().cell()));
  }
  if (has_keys && cell_sizes.size() > 1)
    fail(Errc::wrong_shape,
         "with keys, Query::flatten needs columns whose cells are of one size; name them with Query::columns");
  std::vector<std::size_t> repeated(has_keys && !cell_sizes.empty() ? table.rows() * *cell_sizes.begin() : 0);
  for (std::size_t i = 0; i < repeated.size(); ++i) repeated[i] = i / *cell_sizes.begin();
  const bool is_cut = !query_.where.empty() || drops_first_rows(query_) || has_keys;
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    Pinned value = table.source(c);
    if (is_cut && !table.is_constant(c)) {
      value.array = is_key(c) && !repeated.empty() ? table.column(c).take(repeated) : table.column(c);
      value.source = nullptr;
    }
    values.push_back(value.outline().shape.size() > 1 ? flattened(value) : value);
  }
  return Table::of_values(std::move(values), query_.short_columns);
}

}  // namespace datafs::detail

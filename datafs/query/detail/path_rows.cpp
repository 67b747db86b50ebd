#include "datafs/query/detail/path_rows.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "datafs/model/detail/roles.hpp"
#include "datafs/plot/detail/hints.hpp"
#include "datafs/stats/reducer.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/select.hpp"
#include "datafs/table/detail/spool.hpp"

namespace datafs::detail {
namespace {

// No column has these names.
const std::string condition_name(1, '\0'), length_name(2, '\0');

bool is_named(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) != 0;
}

// Of a directory in a snapshot, or in a copy of one.
Meta metadata_above(Files& files, const std::string& path) try {
  const SplitPath split = files.split(path);
  std::error_code ignored;
  const bool is_in_copy = split.is_folder && std::filesystem::exists(split.on_disk / ".." / ".datafs.json", ignored);
  if (split.inner.empty() && !is_in_copy) return {};
  Pinned above = files.open(path + "/..");
  above.expand(1);
  return above.meta();
} catch (const Error&) {
  return {};  // hints are no reason to fail
}

// A level of an old `Log` in a zip has got its roles from the path that leads to it, but not one in a folder.
bool may_be_level_in_folder(const Pinned& node) {
  const Pinned* counter = node.find(node.name);
  return counter != nullptr && counter->kind == Kind::value && !counter->meta().contains(role_key);
}

bool looks_along_runs(const FormulaStep& step) {
  return step.kind == FormulaStep::Kind::along_rows || (is_reducer(step) && Reducer(step.name).definition().of_runs);
}

bool takes_one_row_at_a_time(const Formula& formula) {
  return std::ranges::none_of(formula.steps, [](const FormulaStep& step) {
    return is_reducer(step) || step.kind == FormulaStep::Kind::along_rows;
  });
}

std::string in_backticks(const std::string& name) {
  std::string text = "`";
  for (const char c : name) text.append(c == '`' ? 2 : 1, c);
  return text + '`';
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

bool is_readable(const Pinned& value, Warnings& warnings) try {
  value.outline();
  return true;
} catch (const Error& error) {
  if (error.code() != Errc::unsupported) throw;
  warnings.add(fmt::format("'{}' is left out: {}", error.path(), error.reason()));
  return false;
}

PathRows::PathRows(const ScanSetup& setup, std::size_t position, Files& files, ParameterCache& parameters)
    : setup_(setup), query_(setup.query), plan_(setup.plan), position_(position) {
  Pinned node = files.open_table(path(), setup.likely_columns);
  if (node.is_directory()) {
    node.expand(1);
    if (may_be_level_in_folder(node)) declare_counters(node, metadata_above(files, path()));
    if (query_.plot_hints) inherit_hints(node, metadata_above(files, path()));
  } else if (!setup.paths_share_a_name && find_format(path()) != nullptr && files.split(path()).inner.empty()) {
    node.name = "value";  // values of many files, each under its own name, belong in one column
  }
  if (query_.plot_hints) pass_hints_down(node);
  values_ = column_values(std::move(node), {});
  levels_ = Levels(values_);
  if (plan_.reduces && plan_.columns.empty() && plan_.takes_all) {
    for (const Pinned& value : values_) own_scalars_.push_back(value.name);
  }
  findings_.parameters =
      add_parameters(values_, {files, parameters, path(), query_.with, setup.path_fields, position, query_.plot_hints},
                     findings_.warnings);
  for (const std::string& name : query_.with) {
    if (query_.paths.size() == 1 && std::ranges::count(findings_.parameters, name, &ParameterPlace::name) == 0)
      fail_no_parameters(name, path());
  }
  if (setup.joiner) values_ = setup.joiner->join(std::move(values_), path(), findings_.warnings);
  index_names();
  for (const Query::Calculation& calculation : query_.calc) add_step(calculation.name, calculation.expression);
  if (!query_.where.empty()) add_step(condition_name, query_.where);
}

void PathRows::index_names() {
  positions_.clear();
  for (std::size_t i = 0; i < values_.size(); ++i) positions_.emplace(values_[i].name, i);
}

std::string PathRows::choose_label() const {
  const bool is_asked_for = is_named(plan_.by, source_column) || is_named(plan_.over, source_column);
  if (query_.paths.size() == 1 && !query_.with_source && (!is_asked_for || positions_.contains(source_column)))
    return "";
  std::string label = source_column;
  while (positions_.contains(label)) label.insert(0, "_");
  return label;
}

void PathRows::add_step(const std::string& name, const std::string& expression) {
  Formula formula = parse_formula(expression, [this](const std::string& it) { return has(it); });
  for (const std::string& column : formula.columns(formula.last())) {
    if (!has(column)) note_lacking(column);
  }
  const Names compared = formula.columns(formula.last(), is_reducer);
  if (name == condition_name) {
    compared_ = compared;
  } else {
    doing("evaluate", formula.text, [&] { levels_.check(compared); });
    levels_.inherit(name, compared);
  }
  const auto [place, is_new] = positions_.try_emplace(name, values_.size());
  if (is_new) values_.push_back(Pinned::value(name, std::numeric_limits<double>::quiet_NaN()));
  steps_.push_back({place->second, std::move(formula)});
}

// `pos[1]` is how a table shows that element, so it must not pass for a glob that finds `pos1`.
void PathRows::add_element(const std::string& name) {
  const std::size_t bracket = name.rfind('[');
  if (!name.ends_with(']') || bracket == std::string::npos || has(name)) return;
  const auto tensor = positions_.find(name.substr(0, bracket));
  if (tensor == positions_.end()) return;
  const Pinned whole = values_[tensor->second];
  const bool is_calculated = std::ranges::count(steps_, tensor->second, &Step::result) != 0;
  const std::string_view index = std::string_view(name).substr(bracket + 1, name.size() - bracket - 2);
  if (!is_calculated && !element_at(index, whole.outline().cell())) return;
  add_step(name, in_backticks(whole.name) + name.substr(bracket));
  values_.back().shared_meta = whole.shared_meta;
}

// A later path may have a column of the name that the first left free.
void PathRows::add_label() {
  std::string free_name = setup_.label;
  while (positions_.contains(free_name)) free_name.insert(0, "_");
  if (const auto own = positions_.find(setup_.label); own != positions_.end()) {
    values_[own->second].name = free_name;
    index_names();
  }
  positions_[setup_.label] = values_.size();
  values_.push_back(Pinned::value(setup_.label, path()));
}

// So that the result keeps them.
void PathRows::declare_roles_of_options() {
  for (const auto& [names, role] : {std::pair(&query_.index, Role::index), {&query_.runs, Role::run}}) {
    for (const std::string& name : *names) {
      const auto found = positions_.find(name);
      if (found != positions_.end() && !is_source_name(name) && !declared_role(values_[found->second]))
        declare(values_[found->second], role);
    }
  }
}

void PathRows::note_lacking(const std::string& name) {
  if (findings_.columns.empty()) {
    for (const Pinned& value : values_) {
      if (value.name != condition_name && value.name != setup_.label) findings_.columns.push_back(value.name);
    }
  }
  if (query_.paths.size() == 1) fail_no_column(name, findings_.columns);
  if (!is_named(findings_.lacked, name)) findings_.lacked.push_back(name);
}

PathRows::Names PathRows::chosen_names() {
  Names all;
  for (const Pinned& value : values_) {
    if (value.name != condition_name) all.push_back(value.name);
  }
  Names wanted;
  if (!setup_.label.empty()) wanted.push_back(setup_.label);
  for (const Names* keys : {&plan_.keys, &plan_.by, &plan_.over, &query_.runs, &query_.index}) {
    for (const std::string& key : *keys) {
      if (positions_.contains(key)) {
        wanted.push_back(key);
      } else if (key != source_column || keys != &query_.runs) {
        note_lacking(key);
      }
    }
  }
  wanted.insert(wanted.end(), runs_.begin(), runs_.end());
  if (plan_.columns.empty() && plan_.takes_all) {
    wanted.resize(setup_.label.empty() ? 0 : 1);
    all.resize(all.size() - wanted.size());  // the label, which was added last, comes first
    const bool is_alone = all.size() == 1;
    for (std::string& name : all) {
      if (is_alone || is_readable(values_[positions_[name]], findings_.warnings)) wanted.push_back(std::move(name));
    }
    return wanted;
  }
  const ColumnFinder finder(all);
  for (const std::string& name : plan_.columns) {
    const std::vector<std::size_t> found = finder.find(name);
    if (found.empty()) note_lacking(name);
    if (!found.empty() && has_wildcard(name)) findings_.globs.emplace_back(name, all[found.front()] == name);
    for (const std::size_t i : found) wanted.push_back(all[i]);
  }
  std::unordered_set<std::string> taken;
  std::erase_if(wanted, [&](const std::string& name) { return !taken.insert(name).second; });
  return wanted;
}

// Other columns are neither read nor counted in the table's length.
void PathRows::keep_only_what_is_needed(const Names& chosen) {
  std::vector<bool> is_needed(values_.size(), query_.short_columns != ShortColumns::pad);
  const auto need = [&](const std::string& name) {
    if (const auto found = positions_.find(name); found != positions_.end()) is_needed[found->second] = true;
  };
  std::ranges::for_each(chosen, need);
  std::ranges::for_each(index_, need);
  need(condition_name);
  std::vector<Step> steps;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    if (!is_needed[step->result]) continue;
    std::ranges::for_each(step->formula.columns(step->formula.last()), need);
    steps.push_back(std::move(*step));
  }
  std::vector<Pinned> values;
  std::vector<std::size_t> moved_to(values_.size());
  for (std::size_t i = 0; i < values_.size(); ++i) {
    moved_to[i] = values.size();
    if (is_needed[i]) values.push_back(std::move(values_[i]));
  }
  for (const std::string& name : chosen) chosen_.push_back(moved_to[positions_.at(name)]);
  for (Step& step : steps) step.result = moved_to[step.result];
  steps_.assign(std::make_move_iterator(steps.rbegin()), std::make_move_iterator(steps.rend()));
  values_ = std::move(values);
  if (!steps_.empty() || drops_first_rows(query_)) index_names();
}

void PathRows::bind() {
  for (const Names* names : {&plan_.columns, &plan_.keys, &plan_.by}) {
    for (const std::string& name : *names) add_element(name);
  }
  if (!setup_.label.empty()) add_label();
  const auto needs_runs = [](const Step& step) { return std::ranges::any_of(step.formula.steps, looks_along_runs); };
  const bool follows_series = drops_first_rows(query_) || std::ranges::any_of(steps_, needs_runs);
  if (plan_.needs_runs || follows_series) find_roles();
  if (!follows_series) index_.clear();
  declare_roles_of_options();
  const Names chosen = chosen_names();
  check_levels(chosen);
  // A column that it lacks is missing in all its rows.
  const auto is_lacked = [&](const std::string& name) { return is_named(findings_.lacked, name); };
  if (std::ranges::any_of(plan_.columns, is_lacked)) {
    for (const Pinned& value : values_) {
      if (is_readable(value, findings_.warnings)) least_rows_ = std::max(least_rows_, value.outline().rows());
    }
  }
  keep_only_what_is_needed(chosen);
  for (const std::size_t i : chosen_) {
    const Pinned& value = values_[i];
    if (value.meta()["unit"].is<std::string>() || value.meta().contains("edges"))
      findings_.with_units.push_back({.name = value.name, .shared_meta = value.shared_meta});
  }
  std::ranges::for_each(values_, check_not_hollow);
  cut_into_batches();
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
  const bool needs_all_rows =
      plan_.whole_paths || settles_in_batch_ || query_.flatten || query_.short_columns != ShortColumns::pad;
  const auto is_constant = [&](const std::string& name) {
    const auto found = std::ranges::find(values_, name, &Pinned::name);
    return steps_.empty() && (found == values_.end() || found->outline().shape.empty());
  };
  const bool has_known_length =
      query_.where.empty() && !kept_ && runs_.empty() && std::ranges::all_of(plan_.by, is_constant);
  if (needs_all_rows || (plan_.needs_length && !has_known_length) ||
      std::ranges::count_if(values_, must_be_loaded) > most_loaded)
    batch_rows_ = std::max<std::size_t>(end_, 1);
  if (batches() == 1 && end_ - begin_ == length_) return;
  for (Pinned& value : values_) {
    if (value.source && (must_be_loaded(value) || value.outline().shape.empty())) load(value);
  }
  if (!std::ranges::all_of(steps_, takes_one_row_at_a_time, &Step::formula)) compute_now();
}

// For all the rows at once. What does not fit in memory lies in scratch files.
void PathRows::compute_now() {
  compute(values_, findings_.warnings);
  steps_.clear();
}

// The first rows of a lone run are not even read.
void PathRows::prepare_burn_in() {
  const auto is_key = [&](const Step& step) {
    const auto has_it = [&](const Names* keys) { return is_named(*keys, values_[step.result].name); };
    return std::ranges::any_of(std::array{&plan_.by, &plan_.over, &query_.runs, &query_.index}, has_it);
  };
  if (std::ranges::any_of(steps_, is_key)) compute_now();
  series_ = series_of(values_, true);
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
  kept_ = burn_in_.rows_after_fixed(Table::of_values(values_), series_, query_.burn_in.rows);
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
  std::size_t bytes = 0;
  for (const Pinned& value : values_) bytes += value.array.bytes().size();
  return bytes;
}

void PathRows::compute(std::vector<Pinned>& values, Warnings& warnings) const {
  Scope scope{.warnings = &warnings};
  scope.column = [&](const std::string& name) -> Array {
    const auto found = positions_.find(name);
    if (found == positions_.end())
      return name == source_column ? Array(path()) : Array(std::numeric_limits<double>::quiet_NaN());
    load(values[found->second]);
    if (query_.short_columns == ShortColumns::pad) return values[found->second].array;
    return Table::of_values(values, query_.short_columns).column(name);
  };
  for (const Step& step : steps_) {
    if (std::ranges::any_of(step.formula.steps, looks_along_runs)) scope.runs = series_of(values, false);
    Array result = evaluate(scope, step.formula);
    check_reducer_in_calculation(step, result, warnings);
    Pinned& value = values[step.result];
    const bool is_element = value.name.ends_with(']');
    value = {.name = value.name,
             .kind = Kind::value,
             .shared_meta = is_element ? value.shared_meta : nullptr,
             .array = std::move(result)};
  }
}

Batch PathRows::batch(std::size_t number) const {
  Batch batch{.path = position_, .is_first = number == 0, .is_last = number + 1 == batches(), .runs = runs_};
  if (!setup_.label.empty()) batch.warnings.context = " in " + path();
  const RowRange rows{begin_ + number * batch_rows_, std::min(begin_ + (number + 1) * batch_rows_, end_)};
  std::vector<Pinned> values;
  values.reserve(values_.size());
  for (const Pinned& value : values_) values.push_back(rows == RowRange{0, length_} ? value : window_of(value, rows));
  compute(values, batch.warnings);
  if (batches() > 1) std::tie(batch.rows_before, batch.rows_of_path) = std::pair(rows.begin - begin_, end_ - begin_);
  if (batch.is_first) batch.burn_in = burn_in_;

  std::optional<Array> truth;
  if (!query_.where.empty()) truth = values[positions_.at(condition_name)].array;
  std::vector<Pinned> shown;
  for (const std::size_t i : chosen_) shown.push_back(std::move(values[i]));
  const bool has_only_label = !truth && least_rows_ == 0 && shown.size() == 1 && !setup_.label.empty();
  // The condition is a column for a moment, since it may be longer than the chosen ones.
  if (truth) shown.push_back(Pinned::value(condition_name, *truth));
  if (least_rows_ != 0)
    shown.push_back(Pinned::value(length_name, Array::blank(DType::float64, rows.end - rows.begin, {0})));
  Table table = Table::of_values(std::move(shown), query_.short_columns);
  if (least_rows_ != 0) table = table.without(length_name);
  if (has_only_label || (rows.begin == rows.end && length_ != 0)) table = table.slice(0, 0);

  if (kept_) {
    table = rows_where(table, kept_->slice(rows.begin, rows.end), "");
    if (truth) truth = table.column(condition_name);
  }
  if (truth) table = rows_where(table, *truth, query_.where).without(condition_name);
  if (settles_in_batch_)
    table = batch.burn_in.drop_unsettled(table, series_, burn_in_voters(table), plan_.columns, batch.warnings);
  batch.table = query_.flatten ? flattened_table(table) : std::move(table);
  if (batch.is_first && plan_.reduces && plan_.pools) check_scalars(batch);
  if (batch.is_first && plan_.needs_runs) check_runs(batch);
  return batch;
}

// A column that is named has a say, and else a measure that was asked for.
PathRows::Names PathRows::burn_in_voters(const Table& table) const {
  const Selector asked(plan_.columns);
  Names voters;
  for (const Field& field : table.schema({query_.runs, query_.index}).fields) {
    const std::string& name = field.name;
    const bool is_key = is_named(series_, name) || is_named(plan_.by, name) || is_named(plan_.over, name);
    const bool is_asked = plan_.columns.empty() ? plan_.takes_all : asked.selects(name);
    const bool may_be_a_duration =
        field.role == Role::index && field.origin == Origin::convention && !is_counter_name(name);
    const bool is_measure = field.role == Role::measure || may_be_a_duration;
    if (asked.names(name) || (is_measure && !is_key && (is_asked || is_named(plan_.measured, name))))
      voters.push_back(name);
  }
  return voters;
}

// Keys are repeated for each element, so then all the other columns must have as many.
Table PathRows::flattened_table(const Table& table) const {
  const auto is_key = [&](std::size_t c) {
    const Pinned& column = table.source(c);
    const auto has_it = [&](const Names* keys) { return is_named(*keys, column.name); };
    return column.outline().shape.size() == 1 &&
           std::ranges::any_of(std::array{&plan_.keys, &plan_.by, &plan_.over, &query_.runs}, has_it);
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

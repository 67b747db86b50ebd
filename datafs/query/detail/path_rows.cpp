// `PathRows`: opening a path, and binding names to its columns.
#include "datafs/query/detail/path_rows.hpp"

#include <algorithm>
#include <unordered_set>

#include "datafs/catalog/detail/kept_table.hpp"
#include "datafs/io/archive/above.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/model/detail/grid.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/plot/detail/hints.hpp"
#include "datafs/query/detail/merged_summaries.hpp"
#include "datafs/query/options.hpp"
#include "datafs/stats/reducer.hpp"
#include "datafs/table/detail/aggregator.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/select.hpp"
#include "datafs/table/detail/units.hpp"

namespace datafs::detail {
namespace {

void inherit_grid_of_path(Pinned& node, Files& files, const std::string& path) try {
  for (const Pinned& dir : directories_above(files, path)) inherit_grid(node, dir.meta());
} catch (const Error&) {
  return;  // hints are no reason to fail
}

// A level of an old `Log` in a zip has got its roles from the path that leads to it, but not one in a folder.
bool may_be_level_in_folder(const Pinned& node) {
  const Pinned* counter = node.find(node.name);
  return counter != nullptr && counter->kind == Kind::value && !counter->meta().contains(role_key);
}

}  // namespace

bool looks_along_runs(const FormulaStep& step) {
  return step.kind == FormulaStep::Kind::along_rows ||
         (is_reducer(step) && !picks_a_row(step.name) && Reducer(step.name).definition().of_runs);
}

bool is_readable(const Pinned& value, Warnings& warnings) try {
  value.outline();
  return true;
} catch (const Error& error) {
  if (error.code() != Errc::unsupported) throw;
  warnings.add(fmt::format("'{}' is left out: {}", error.path(), error.reason()));
  return false;
}

std::vector<Pinned> PathRows::open(std::size_t position, Files& files, ParameterCache& parameters) {
  const std::string& path = query_.paths[position];
  const std::shared_ptr<const KeptTable> kept = kept_table(files, path, query_.with, parameters);
  Pinned node = kept ? kept->node : files.open_table(path, setup_.likely_columns);
  const auto above = [&] { return kept ? kept->above : metadata_above(files, path); };
  if (node.is_directory()) {
    node.expand(1);
    refuse_whole_columns(node, path, query_.columns);
    if (may_be_level_in_folder(node)) declare_counters(node, above());
    if (query_.plot_hints) inherit_hints(node, above());
  } else if (!setup_.paths_share_a_name && find_format(path) != nullptr && files.split(path).inner.empty()) {
    node.name = "value";  // values of many files, each under its own name, belong in one column
  }
  if (query_.plot_hints && query_.paths.size() == 1) inherit_grid_of_path(node, files, path);
  if (query_.plot_hints) pass_hints_down(node);
  const Meta meta = query_.with.empty() || kept ? Meta() : node.meta();
  std::vector<Pinned> values = column_values(std::move(node), {});
  levels_ = Levels(values);
  is_summary_ = is_summary(values);
  std::vector<FoundParameters> found =
      kept ? kept->parameters : find_parameters(values, {files, parameters, path, query_.with, meta});
  findings_.parameters = add_parameters(values, std::move(found),
                                        {path, setup_.path_fields, position, query_.plot_hints}, findings_.warnings);
  for (const std::string& name : query_.with) {
    if (query_.paths.size() == 1 && std::ranges::count(findings_.parameters, name, &ParameterPlace::name) == 0)
      fail_no_parameters(name, path);
  }
  return values;
}

PathRows::PathRows(const ScanSetup& setup, std::size_t position, Files& files, ParameterCache& parameters)
    : setup_(setup), query_(setup.query), plan_(setup.plan), position_(position) {
  for (const Query::Calculation& calculation : query_.calc) calculated_.insert(calculation.name);
  if (query_.parts) {
    open_parts(files, parameters);
  } else {
    values_ = open(position, files, parameters);
  }
  if (setup.judges_paths) find_reach();
  settle_restarts();
  convert_units();
  if (setup.may_be_parts) find_span();
  const bool is_pooled = (plan_.reduces || plan_.aligned || plan_.is_drawn) && query_.per_run.empty();
  if (is_pooled && !setup_.names_state && !query_.unfinished)
    leave_out_merged_summaries(values_, union_of(plan_.by, plan_.over), path(), findings_.warnings);
  if (setup.joiner) values_ = setup.joiner->join(std::move(values_), path());
  find_state(files);
  index_names();
  if (!query_.total.empty()) take_totals();
  for (const Query::Calculation& calculation : std::span(query_.calc).subspan(calculations_before_totals()))
    add_step(calculation.name, calculation.expression);
  if (!query_.where.empty()) add_step(condition_name, query_.where);
  if (plan_.reduces || !query_.weight.empty() || !query_.per_run.empty()) find_weight();
  find_weight_of_steps();
  findings_.is_weighted = !weight_.empty();
  if (!query_.per_run.empty()) add_per_run();
}

// The scan refuses those that stay unlike, if they are used.
void PathRows::convert_units() {
  for (Pinned& value : values_) {
    const auto wanted = has_unit(value.meta()) ? setup_.units.find(value.name) : setup_.units.end();
    if (wanted == setup_.units.end() || value.meta()["unit"] == (*wanted->second)["unit"]) continue;
    if (why_unconvertible(value.meta(), *wanted->second)) continue;
    own_units_[value.name] = value.meta()["unit"].as<std::string>();
    value = in_unit(std::move(value), *wanted->second);
  }
}

ColumnUnits PathRows::units() const {
  ColumnUnits all;
  for (const Pinned& value : values_) {
    if (has_unit(value.meta())) all[value.name] = value.shared_meta;
  }
  return all;
}

void PathRows::index_names() {
  positions_.clear();
  for (std::size_t i = 0; i < values_.size(); ++i) positions_.emplace(values_[i].name, i);
}

std::string PathRows::choose_label() const {
  const bool is_asked_for = is_among(plan_.by, source_column) || is_among(plan_.over, source_column);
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
  values_.push_back(Pinned::value(setup_.label, source_of_rows(setup_, position_)));
}

// So that the result keeps them.
void PathRows::declare_roles_of_options() {
  for (const auto& [names, role] : {std::pair(&query_.index, Role::index), {&query_.runs, Role::run}}) {
    for (const std::string& name : *names) {
      const auto found = positions_.find(name);
      if (found == positions_.end() || is_source_name(name)) continue;
      if (declared_role(values_[found->second]).value_or(Role::part) == Role::part)
        declare(values_[found->second], role);
    }
  }
}

void PathRows::note_lacking(const std::string& name) {
  if (findings_.columns.empty()) {
    for (const Pinned& value : values_) {
      if (value.name != condition_name && value.name != setup_.label && value.name != calculated_weight)
        findings_.columns.push_back(value.name);
    }
  }
  if (query_.paths.size() == 1) fail_no_column(name, findings_.columns, query_.where);
  if (!is_among(findings_.lacked, name)) findings_.lacked.push_back(name);
}

Names PathRows::chosen_names() {
  if (!weight_.empty() && !has(weight_)) note_lacking(weight_);
  if (per_run_) return choose_for_per_run();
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
  wanted = union_of(union_of(wanted, union_of(runs_, steps_of_parts_)), union_of(outer_, {frames_}));
  if (positions_.contains(weight_)) wanted.push_back(weight_);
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
void PathRows::keep_only_what_is_needed(const Names& chosen, const Names& others) {
  std::vector<bool> is_needed(values_.size(), query_.short_columns != ShortColumns::pad);
  const auto need = [&](const std::string& name) {
    if (const auto found = positions_.find(name); found != positions_.end()) is_needed[found->second] = true;
  };
  std::ranges::for_each(chosen, need);
  std::ranges::for_each(others, need);
  std::ranges::for_each(index_, need);
  need(condition_name);
  need(states_of_merged_runs_);
  std::vector<Step> steps;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    if (!is_needed[step->result]) continue;
    std::ranges::for_each(step->formula.columns(step->formula.last()), need);
    if (std::ranges::any_of(step->formula.steps, is_reducer)) need(weight_of_steps_);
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
  if (!steps_.empty() || drops_first_rows(query_) || per_run_ || has_grid(query_)) index_names();
}

void PathRows::bind() {
  for (const Names* names : {&plan_.columns, &plan_.keys, &plan_.by}) {
    for (const std::string& name : *names) add_element(name);
  }
  if (!setup_.label.empty()) add_label();
  const auto needs_runs = [](const Step& step) { return std::ranges::any_of(step.formula.steps, looks_along_runs); };
  const bool follows_series =
      per_run_ || has_grid(query_) || drops_first_rows(query_) || std::ranges::any_of(steps_, needs_runs);
  const bool may_have_counter_key =
      plan_.reduces && std::ranges::any_of(plan_.by, [&](const std::string& key) {
        return positions_.contains(key) && !values_[positions_.at(key)].outline().shape.empty();
      });
  if (plan_.needs_runs || follows_series || may_have_counter_key) find_roles();
  refuse_mixed_series();
  if (!plan_.needs_runs && !follows_series) runs_ = parts_ = steps_of_parts_ = {};
  if (!follows_series || query_.restarts == Query::Restarts::keep) index_.clear();
  declare_roles_of_options();
  refuse_holes_in_integrals();
  check_keys_are_not_parameters_too();
  if (plan_.doubts_settings) find_settings();
  find_values_of_frames();
  Names chosen = union_of(chosen_names(), choose_for_grid());
  check_levels(chosen);
  if (per_run_ && !has_grid(query_)) possible_labels_ = choose_possible_labels();
  if (!per_run_ && plan_.doubts_steps) splits_ = choose_splits();
  chosen = union_of(union_of(std::move(chosen), possible_labels_), splits_);
  // A column that it lacks is missing in all its rows.
  const auto is_lacked = [&](const std::string& name) { return is_among(findings_.lacked, name); };
  if (std::ranges::any_of(plan_.columns, is_lacked) || (per_run_ && !findings_.lacked.empty())) {
    for (const Pinned& value : values_) {
      if (is_readable(value, findings_.warnings)) least_rows_ = std::max(least_rows_, value.outline().rows());
    }
  }
  const RunKeys of_steps = keys_to_mark_steps_by();
  keep_only_what_is_needed(shows_step_marks() ? union_of(chosen, of_steps.steps) : chosen, of_steps.all());
  for (const Pinned& value : values_) {
    if (has_unit(value.meta()) || value.meta().contains("edges"))
      findings_.with_units.push_back({.name = value.name, .shared_meta = value.shared_meta});
    if (const auto own = own_units_.find(value.name); own != own_units_.end()) {
      findings_.warnings.add(fmt::format("'{}' is converted from {} to {}", value.name, own->second,
                                         value.meta()["unit"].as<std::string>()),
                             path());
    }
  }
  std::ranges::for_each(values_, check_not_hollow);
  mark_steps(of_steps);
  cut_into_batches();
}

}  // namespace datafs::detail

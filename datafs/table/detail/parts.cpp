#include "datafs/table/detail/parts.hpp"

#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {

bool tells_parts_apart(const Pinned& column) {
  const std::string_view name = last_name_of_column(column.name);
  const bool is_stage = name.substr(std::min(name.find_first_not_of('_'), name.size())) == "stage";
  return !is_stage && declared_role(column) == Role::part;
}

// A `time` that has its role only by its name may be each part's own, so any other index comes first.
Names step_columns(const Table& table) {
  std::vector<Pinned> with_roles;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Pinned& column = table.source(c);
    if (!column.meta().empty() || conventional_role(column.name) == Role::index) with_roles.push_back(column);
  }
  Names counters, clocks;
  for (const Field& field : schema_of(with_roles).fields) {
    if (field.role != Role::index || !field.cell.empty()) continue;
    (field.origin == Origin::convention && !is_counter_name(field.name) ? clocks : counters).push_back(field.name);
  }
  return counters.empty() ? clocks : counters;
}

RunKeys run_keys(const Table& table, const Names& series, const Names& apart) {
  RunKeys keys;
  for (const std::string& name : series) {
    const bool is_part =
        !is_among(apart, name) && table.contains(name) && tells_parts_apart(table.source(table.position(name)));
    (is_part ? keys.parts : keys.runs).push_back(name);
  }
  if (keys.has_parts()) keys.steps = step_columns(table);
  return keys;
}

StepCounter::Rows::Rows(const Table& batch, const RunKeys& of)
    : has_index(!of.steps.empty()), keys(key_columns(batch, has_index ? of.steps : of.parts)) {}

std::vector<std::uint32_t> StepCounter::steps_of(const Rows& rows, const std::vector<std::uint32_t>& run_of_row) {
  if (run_of_row.empty()) return {};
  std::vector<Array> keys = {Array(run_of_row)};
  keys.insert(keys.end(), rows.keys.begin(), rows.keys.end());
  std::size_t known = keys_.size();
  std::vector<std::uint32_t> steps = keys_.groups_of(keys, run_of_row.size());
  steps.resize(run_of_row.size());
  of_key_.add_zeros_up_to(keys_.size());
  steps_of_run_.add_zeros_up_to(std::ranges::max(run_of_row) + std::size_t{1});
  const Array& innermost = keys.back();
  for (std::size_t row = 0; row < steps.size(); ++row) {
    std::uint32_t& number = of_key_[steps[row]];
    if (!rows.has_index) {
      steps[row] = number++;
      continue;
    }
    const bool is_new = steps[row] == known;
    known += is_new ? 1 : 0;
    if (is_new || innermost.is_missing(innermost.is_scalar() ? 0 : row)) number = steps_of_run_[run_of_row[row]]++;
    steps[row] = number;
  }
  return steps;
}

std::vector<std::uint32_t> step_numbers(const Table& table, const RunKeys& keys) {
  return StepCounter().steps_of({table, keys}, find_groups(table, keys.runs).all());
}

}  // namespace datafs::detail

// From a sweep's parameters to the factors of `variance_shares`.
#include "datafs/query/detail/shares.hpp"

#include <fmt/ranges.h>

#include "datafs/stats/detail/variance_shares.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {
namespace {

// Its values are numbered in rising order.
Factor factor_of(const Table& runs, const std::string& name) {
  const Groups groups = find_groups(runs, {name});
  const Array column = runs.column(name);
  const Table values({{"value", column.take(groups.first_rows)}, {"row", groups.first_rows}});
  const std::vector<std::uint32_t> group_of = groups.all();
  std::vector<std::uint32_t> level_of_group(groups.first_rows.size(), Factor::absent);
  Factor factor;
  for (const std::size_t row : values.sort({"value"}).column("row").as<std::vector<std::size_t>>()) {
    if (!column.is_missing(row)) level_of_group[group_of[row]] = static_cast<std::uint32_t>(factor.levels++);
  }
  for (const std::uint32_t group : group_of) factor.level_of.push_back(level_of_group[group]);
  return factor;
}

// An effect for each value would account for everything where each occurs once. Nothing if no curve can stand in.
std::optional<Factor> fitting_factor(const Table& runs, const std::string& name, const Names& parameters) {
  constexpr std::size_t few_levels = 6, most_of_numbers = 32, most_of_texts = 200;
  constexpr std::size_t most_degree = 5, settings_for_a_term = 3;
  Factor factor = factor_of(runs, name);
  const Table present = runs.filter([&](std::size_t row) { return factor.level_of[row] != Factor::absent; });
  const bool recurs = factor.levels <= 2 || 3 * factor.levels <= 2 * present.rows();
  if (runs.source(runs.position(name)).outline().dtype == DType::string)
    return recurs && factor.levels <= most_of_texts ? std::optional(factor) : std::nullopt;
  const std::size_t settings = count_settings(present, parameters);
  const bool is_drawn = parameters.size() > 1 && factor.levels > few_levels && 2 * factor.levels > settings;
  if (!recurs || is_drawn || factor.levels > most_of_numbers)
    factor.degree = std::clamp<std::size_t>(settings / (settings_for_a_term * parameters.size()), 1, most_degree);
  return factor;
}

// Parameters of a few values that only ever change together cannot be told apart, and are one.
std::vector<Names> parameters_that_go_together(const ComparedRuns& runs) {
  std::vector<Names> sets;
  std::map<std::vector<std::uint32_t>, std::size_t> set_of_groups;
  for (const std::string& name : runs.parameters) {
    const std::optional<Factor> factor = fitting_factor(runs.rows, name, runs.parameters);
    std::size_t set = sets.size();
    if (factor && factor->degree == 0)
      set = set_of_groups.try_emplace(find_groups(runs.rows, {name}).all(), set).first->second;
    (set == sets.size() ? sets.emplace_back() : sets[set]).push_back(name);
  }
  return sets;
}

// Of each parameter, and then what is shared and the rest.
std::vector<double> shares_of_value(const Table& runs, const std::string& value, const Names& parameters) {
  std::vector<Factor> factors;
  for (const std::string& name : parameters)
    factors.push_back(fitting_factor(runs, name, parameters).value_or(Factor()));
  VarianceShares shares = variance_shares(runs.column<double>(value).numbers<double>(), factors);
  shares.of_factors.insert(shares.of_factors.end(), {shares.shared, shares.rest});
  return shares.of_factors;
}

}  // namespace

Table shares_of_parameters(const ComparedRuns& runs) {
  Names labels, parameters;
  for (const Names& together : parameters_that_go_together(runs)) {
    labels.push_back(fmt::to_string(fmt::join(together, ",")));
    parameters.push_back(together.front());
  }
  labels.insert(labels.end(), {"(shared)", "(rest)"});
  Table table({{"parameter", labels}});
  for (const std::string& name : runs.values) {
    const View<double> values = runs.rows.column<double>(name);
    const Table finite = runs.rows.filter([&](std::size_t row) { return std::isfinite(values[row]); });
    table = table.with_column(name + "/share", shares_of_value(finite, name, parameters))
                .with_column(name + "/count", std::vector(labels.size(), static_cast<std::int64_t>(finite.rows())));
  }
  const Table ranked = table.slice(0, parameters.size()).sort({{runs.values.front() + "/share", true}});
  return stack({ranked, table.slice(parameters.size(), labels.size())});
}

}  // namespace datafs::detail

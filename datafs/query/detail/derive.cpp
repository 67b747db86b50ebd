#include "datafs/query/detail/derive.hpp"

#include <algorithm>
#include <map>

#include "datafs/query/detail/jackknife.hpp"
#include "datafs/stats/detail/series_reducers.hpp"
#include "datafs/table/detail/partials.hpp"

namespace datafs::detail {
namespace {

bool is_any_reducer(const FormulaStep& step) { return is_reducer(step) || step.kind == FormulaStep::Kind::row_reducer; }

bool needs_only_moments(const Formula& formula, std::size_t term) {
  const auto is_nested = [&](std::size_t at) { return at != term && is_reducer(formula.steps[at]); };
  return Reducer(formula.steps[term].name).definition().from_moments != nullptr &&
         std::ranges::none_of(formula.below(term), is_nested);
}

// A reducer takes all the elements of a tensor together.
std::vector<Moments> moments_of_units(const Table& partials, const std::string& argument) {
  std::vector<Moments> units(partials.rows());
  if (!has_partials_of(partials, argument)) return units;
  const std::vector<Moments> elements = moments_of_partials(partials, argument);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    Moments& unit = units[i / (elements.size() / units.size())];
    unit = merge(unit, elements[i]);
  }
  return units;
}

// Two rows of one group that differ in `name`, as text.
std::optional<std::string> variation(const Table& table, std::vector<std::string> keys, const std::string& name) {
  if (table.is_constant(table.position(name))) return std::nullopt;
  if (table.source(table.position(name)).outline().shape.size() > 1) return "it is a tensor";
  const Groups groups = find_groups(table, keys);
  const std::vector<std::string> by = keys;
  keys.push_back(name);
  for (const std::size_t row : find_groups(table, keys).first_rows) {
    const std::uint32_t group = groups.of_row.empty() ? 0 : groups.of_row[row];
    if (const std::size_t first = groups.first_rows[group]; first != row) {
      return fmt::format("{} and {}{}{}", keys_text(table, {name}, first), keys_text(table, {name}, row),
                         by.empty() ? "" : " at ", keys_text(table, by, row));
    }
  }
  return std::nullopt;
}

}  // namespace

Derivations::Derivations(const std::vector<Query::Calculation>& asked,
                         const std::function<bool(const std::string&)>& is_column) {
  const auto is_derived = [&](const std::string& name) {
    return std::ranges::count(derivations_, name, &Derivation::name) != 0;
  };
  for (const auto& [name, expression] : asked) {
    Derivation made{name,
                    parse_formula(expression, [&](const std::string& it) { return is_column(it) || is_derived(it); })};
    Formula& formula = made.formula;
    for (const std::size_t at : formula.below(formula.last(), is_any_reducer)) {
      FormulaStep& step = formula.steps[at];
      if (step.kind == FormulaStep::Kind::along_rows)
        throw Error(Errc::malformed, "derive", name,
                    fmt::format("'{}' gives rows, so it needs a reducer round it", step.name));
      if (!is_any_reducer(step)) continue;
      step.kind = FormulaStep::Kind::reducer;
      made.terms.push_back({at, needs_only_moments(formula, at)
                                    ? fmt::format("what {} takes in {} (step {})", step.name, name, at)
                                    : ""});
      const Names used = formula.columns(at);
      for (const std::string& column : used) {
        if (is_derived(column) && !is_column(column))
          throw Error(Errc::malformed, "derive", name,
                      fmt::format("'{}' is derived, so it cannot stand within a reducer", column));
      }
      columns_ = union_of(columns_, used);
      if (used.size() == 1) reduced_alone_ = union_of(reduced_alone_, used);
    }
    made.constants = formula.columns(formula.last(), is_reducer);
    std::erase_if(made.constants, is_derived);
    constants_ = union_of(constants_, made.constants);
    columns_ = union_of(columns_, made.constants);
    derivations_.push_back(std::move(made));
  }
}

bool Derivations::needs_rows() const {
  return std::ranges::any_of(derivations_, [](const Derivation& one) {
    return std::ranges::any_of(one.terms, &std::string::empty, &Term::argument);
  });
}

bool Derivations::looks_along_rows() const {
  return std::ranges::any_of(derivations_, [](const Derivation& one) {
    return std::ranges::count(one.formula.steps, FormulaStep::Kind::along_rows, &FormulaStep::kind) != 0;
  });
}

Names Derivations::arguments() const {
  Names names;
  for (const Derivation& one : derivations_) {
    for (const Term& term : one.terms) {
      if (!term.argument.empty()) names.push_back(term.argument);
    }
  }
  return names;
}

void Derivations::add_arguments(Table& table, const Names& runs) const {
  const auto is_here = [&](const std::string& name) { return table.contains(name); };
  for (const Derivation& one : derivations_) {
    for (const auto& [step, argument] : one.terms) {
      if (argument.empty() || !std::ranges::all_of(one.formula.columns(step), is_here)) continue;
      const Array values = evaluate(scope_of(table, runs), one.formula, one.formula.steps[step].arguments.front());
      if (!is_real(values.dtype())) {
        throw Error(
            Errc::wrong_type, "derive", one.name,
            fmt::format("'{}' is given {}, not real numbers", one.formula.steps[step].name, to_string(values.dtype())));
      }
      table = table.with_column(argument, values);
    }
  }
}

void Derivations::check_constants(const Table& table, const Names& by) const {
  for (const Derivation& one : derivations_) {
    for (const std::string& name : one.constants) {
      const auto how = variation(table, by, name);
      if (!how) continue;
      throw Error(
          Errc::wrong_shape, "derive", one.name,
          fmt::format("'{0}' varies within a group ({1}); group by it too, or reduce it, as in mean({0})", name, *how));
    }
  }
}

std::vector<Pinned> Derivations::results(const Units& units, Warnings& warnings,
                                         const std::function<std::string(std::size_t)>& place) const {
  std::map<std::string, std::vector<Moments>> moments;
  for (const Derivation& one : derivations_) {
    for (const Term& term : one.terms) moments[term.argument] = moments_of_units(units.partials, term.argument);
  }
  std::vector<bool> is_empty(units.partials.rows(), !needs_rows() && !moments.empty());
  for (const auto& [argument, of_units] : moments) {
    for (std::size_t unit = 0; unit < of_units.size(); ++unit)
      is_empty[unit] = is_empty[unit] && of_units[unit].count == 0;
  }
  const Jackknife jackknife(units, is_empty, needs_rows());

  std::map<std::string, Array> derived;
  std::vector<Pinned> columns;
  for (const Derivation& one : derivations_) {
    Scope scope{
        [&](const std::string& name) { return derived.contains(name) ? derived[name] : jackknife.of_constant(name); }};
    scope.known = [&](std::size_t step) -> std::optional<Array> {
      const auto term = std::ranges::find(one.terms, step, &Term::step);
      if (term == one.terms.end()) return std::nullopt;
      if (!term->argument.empty()) return jackknife.of_moments(moments[term->argument], one.formula.steps[step].name);
      return jackknife.of_rows([&](const Table& rows, bool is_whole) {
        Scope of_rows = scope_of(rows, {units.run});
        if (is_whole) of_rows.warnings = &warnings;
        return evaluate(of_rows, one.formula, step);
      });
    };
    const View<double> samples = doing("derive", one.name, [&] {
      const Array values = evaluate(scope, one.formula).astype(DType::float64);
      return View<double>(values.is_scalar() ? values.take(std::vector<std::size_t>(jackknife.samples())) : values);
    });
    derived[one.name] = samples;
    std::vector<double> values;
    std::vector<double> errors;
    for (std::size_t g = 0; g < jackknife.groups(); ++g) {
      const Jackknife::Estimate estimate = jackknife.estimate(samples, g);
      values.push_back(estimate.value);
      errors.push_back(estimate.error);
      if (estimate.worth >= least_taus) continue;
      warnings.add(too_short_for_tau, [&] {
        return fmt::format("'{}'{} (worth {:.0f} independent rows)", one.name, place(g), estimate.worth);
      });
    }
    columns.push_back(Pinned::value(one.name, std::move(values)));
    columns.push_back(Pinned::value(one.name + "/err", std::move(errors)));
  }
  return columns;
}

}  // namespace datafs::detail

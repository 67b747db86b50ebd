#include "datafs/query/detail/derive.hpp"

#include <algorithm>

#include "datafs/query/detail/jackknife.hpp"
#include "datafs/stats/detail/series_reducers.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/partials.hpp"

namespace datafs::detail {
namespace {

bool is_any_reducer(const FormulaStep& step) { return is_reducer(step) || step.kind == FormulaStep::Kind::row_reducer; }

bool needs_only_moments(const Formula& formula, std::size_t term) {
  const auto is_nested = [&](std::size_t at) { return at != term && is_reducer(formula.steps[at]); };
  return Reducer(formula.steps[term].name).definition().from_moments != nullptr &&
         std::ranges::none_of(formula.below(term), is_nested);
}

// Leaving out one unit changes these by nothing or by a leap, which says nothing of their error.
bool defeats_a_jackknife(const std::string& name) {
  const Names unfit = {"min", "max", "min_abs", "max_abs", "first", "last", "mode", "burn_in", "mean_last"};
  return picks_a_row(name) || is_among(unfit, std::string(Reducer(name).definition().built_in));
}

void check_reducers(const std::string& name, const Formula& formula) {
  for (const FormulaStep& step : formula.steps) {
    if (!is_reducer(step) || !defeats_a_jackknife(step.name)) continue;
    throw Error(std::make_error_code(std::errc::invalid_argument), "derive", name,
                fmt::format("a jackknife gives no error of '{}'; for that of each run, say Query::per_run '{}={}'",
                            step.name, name, formula.text));
  }
}

// Those that stand beside a reducer within the term, as `T` in `mean(var(M)/T)`. That reducer takes the whole group, so
// they must not vary in it. In `mean((E - mean(E))^2)`, `E` is plainly meant to.
Names beside_inner_reducers(const Formula& formula, std::size_t term) {
  const std::size_t argument = formula.steps[term].arguments.front();
  Names beside = formula.columns(argument, is_reducer);
  bool has_any = false;
  for (const std::size_t at : formula.below(argument, is_reducer)) {
    if (!is_reducer(formula.steps[at])) continue;
    has_any = true;
    std::erase_if(beside, [within = formula.columns(at)](const std::string& name) { return is_among(within, name); });
  }
  return has_any ? beside : Names();
}

// A reducer takes all the elements of a tensor together.
std::vector<WeightedMoments> moments_of_units(const Table& partials, const std::string& argument) {
  std::vector<WeightedMoments> units(partials.rows());
  if (!has_partials_of(partials, argument)) return units;
  const std::vector<WeightedMoments> elements = weighted_moments_of_partials(partials, argument);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    WeightedMoments& unit = units[i / (elements.size() / units.size())];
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
                         const std::function<bool(const std::string&)>& is_column, std::string weight)
    : weight_(std::move(weight)) {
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
      check_reducers(name, formula);
      add_term(made, at);
      const Names used = formula.columns(at);
      for (const std::string& column : used) {
        if (is_derived(column) && !is_column(column))
          throw Error(Errc::malformed, "derive", name,
                      fmt::format("'{}' is derived, so it cannot stand within a reducer", column));
      }
      columns_ = union_of(columns_, used);
    }
    made.constants = union_of(formula.columns(formula.last(), is_reducer), made.constants);
    std::erase_if(made.constants, is_derived);
    constants_ = union_of(constants_, made.constants);
    columns_ = union_of(columns_, made.constants);
    derivations_.push_back(std::move(made));
  }
  if (!asked.empty()) columns_ = union_of(columns_, {weight_});
}

void Derivations::add_term(Derivation& derivation, std::size_t step) const {
  const Formula& formula = derivation.formula;
  Term& term = derivation.terms.emplace_back(Term{step});
  const bool ignores_weights = !weight_.empty() && !Reducer(formula.steps[step].name).definition().weighted;
  if (!ignores_weights && needs_only_moments(formula, step))
    term.argument = fmt::format("what {} takes in {} (step {})", formula.steps[step].name, derivation.name, step);
  derivation.constants = union_of(derivation.constants, beside_inner_reducers(formula, step));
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

void Derivations::add_arguments(Table& table, const Names& runs, const Names& unit_keys, bool starts_path) const {
  const auto is_scalar = [&](const std::string& name) { return table.is_constant(table.position(name)); };
  const auto is_here = [&](const std::string& name) { return table.contains(name); };
  for (const Derivation& one : derivations_) {
    for (const auto& [step, argument] : one.terms) {
      if (argument.empty() || !std::ranges::all_of(one.formula.columns(step), is_here)) continue;
      Array values = evaluate(scope_of(table, runs), one.formula, one.formula.steps[step].arguments.front());
      if (!is_real(values.dtype())) {
        throw Error(
            Errc::wrong_type, "derive", one.name,
            fmt::format("'{}' is given {}, not real numbers", one.formula.steps[step].name, to_string(values.dtype())));
      }
      const Names inputs = one.formula.columns(step);
      if (!inputs.empty() && std::ranges::all_of(inputs, is_scalar)) {
        std::vector<std::size_t> rows(table.rows(), Array::no_row);
        if (starts_path && !rows.empty()) rows.front() = 0;
        values = values.take(rows);
      } else if (const auto steps = steps_of(table, inputs);
                 steps && steps->are_of_global && !takes_every_row(one.formula.steps[step].name)) {
        values = steps->once(values, find_groups(table, unit_keys).of_row);
      }
      table = table.with_column(argument, values.is_scalar() ? repeated(values, table.rows()) : values);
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

Derivations::Samples Derivations::samples_of(const Jackknife& jackknife, const Blocks& blocks,
                                             const std::map<std::string, std::vector<WeightedMoments>>& moments,
                                             Warnings* warnings) const {
  std::map<std::string, Array> derived;
  Samples all;
  for (const Derivation& one : derivations_) {
    Scope scope{
        [&](const std::string& name) { return derived.contains(name) ? derived[name] : jackknife.of_constant(name); }};
    scope.known = [&](std::size_t step) -> std::optional<Array> {
      const auto term = std::ranges::find(one.terms, step, &Term::step);
      if (term == one.terms.end()) return std::nullopt;
      if (!term->argument.empty())
        return jackknife.of_moments(moments.at(term->argument), one.formula.steps[step].name);
      return jackknife.of_rows([&](const Table& rows, bool is_whole) {
        Scope of_rows = scope_of(rows, {blocks.run});
        if (rows.contains(Blocks::part)) {
          of_rows.runs.push_back(Blocks::part);
          of_rows.of_parts = {.runs = {blocks.run}, .steps = {Blocks::step}};
        }
        of_rows.weight = weight_;
        if (is_whole) of_rows.warnings = warnings;
        return evaluate(of_rows, one.formula, step);
      });
    };
    derived[one.name] = all.emplace_back(doing("derive", one.name, [&] {
      const Array values = evaluate(scope, one.formula).astype(DType::float64);
      return values.is_scalar() ? values.take(std::vector<std::size_t>(jackknife.samples())) : values;
    }));
  }
  return all;
}

std::vector<Pinned> Derivations::results(const Blocks& blocks, Warnings& warnings,
                                         const std::function<std::string(std::size_t)>& place) const {
  constexpr std::size_t enough_units = 4;
  std::map<std::string, std::vector<WeightedMoments>> moments;
  for (const std::string& argument : arguments()) moments[argument] = moments_of_units(blocks.partials, argument);
  std::vector<bool> is_empty(blocks.partials.rows(), !needs_rows() && !moments.empty());
  for (const auto& [argument, of_blocks] : moments) {
    for (std::size_t b = 0; b < of_blocks.size(); ++b) is_empty[b] = is_empty[b] && of_blocks[b].moments.count == 0;
  }
  const Jackknife between(blocks, Jackknife::LeavesOut::units, is_empty, needs_rows());
  const Jackknife within(blocks, Jackknife::LeavesOut::blocks, is_empty, needs_rows());
  const Samples of_units = samples_of(between, blocks, moments, &warnings);
  const Samples of_blocks = samples_of(within, blocks, moments, nullptr);

  std::vector<Pinned> columns;
  for (std::size_t d = 0; d < derivations_.size(); ++d) {
    const std::string& name = derivations_[d].name;
    std::vector<double> values, errors;
    for (std::size_t g = 0; g < between.groups(); ++g) {
      const Jackknife::Estimate spread = between.estimate(of_units[d], g), own = within.estimate(of_blocks[d], g);
      values.push_back(spread.value);
      errors.push_back(std::fmax(spread.error, own.error));
      if (own.worth >= least_taus || between.left_out(g) >= enough_units) continue;
      warnings.add(too_short_for_tau,
                   [&] { return fmt::format("'{}'{} (worth {:.0f} independent rows)", name, place(g), own.worth); });
    }
    columns.push_back(Pinned::value(name, std::move(values)));
    columns.push_back(Pinned::value(name + "/err", std::move(errors)));
  }
  return columns;
}

}  // namespace datafs::detail

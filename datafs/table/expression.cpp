// Evaluating a formula's steps in turn.
#include "datafs/table/expression.hpp"

#include <fmt/ranges.h>
#include <bit>

#include <algorithm>
#include <map>

#include "datafs/base/default_floats.hpp"
#include "datafs/stats/detail/sample.hpp"
#include "datafs/table/detail/along_rows.hpp"
#include "datafs/table/detail/operators.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/scope.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs {

using namespace detail;

namespace {

Table keys_in(const Scope& scope, const Names& names, std::size_t rows) {
  std::vector<Pinned> keys = {Pinned::value("", Array::blank(DType::float64, rows, {0}))};
  for (const std::string& name : names) keys.push_back(Pinned::value(name, scope.column(name)));
  return Table::of_values(std::move(keys)).slice(0, rows);
}

GroupedRows runs_in(const Scope& scope, const Names& runs, std::size_t rows) {
  return rows_by_group(keys_in(scope, runs, rows), runs);
}

std::optional<Steps> steps_of_argument(const Scope& scope, const Formula& formula, std::size_t argument) {
  return scope.mark ? steps_of(formula.columns(argument, is_reducer), scope.mark) : std::nullopt;
}

// What `Query::total` would have to name.
std::string column_to_total(const Scope& scope, const Formula& formula, std::size_t argument) {
  Names columns = formula.columns(argument, is_reducer);
  std::erase_if(columns, [&](const std::string& name) { return scope.mark(step_mark(name, true)).has_value(); });
  return columns.empty() ? "COLUMN" : fmt::format("{}", fmt::join(columns, ","));
}

// With gaps in the rows that the reducer must not count, if the run has parts.
Array rows_to_reduce(const Scope& scope, const Formula& formula, const FormulaStep& step, Array x) {
  const Reducer reducer(step.name);
  const std::size_t argument = step.arguments.front();
  const std::optional<Steps> steps = x.is_scalar() ? std::nullopt : steps_of_argument(scope, formula, argument);
  if (!steps || takes_every_row(reducer)) return x;
  if (takes_an_end(reducer)) {
    const Steps::Ends ends = steps->ends(x, reducer.definition().built_in == "last");
    if (ends.differ.front()) refuse_value_of_one_part(step.name, column_to_total(scope, formula, argument));
    return x.take(ends.rows);
  }
  check_last_rows(reducer, *steps, x, {}, column_to_total(scope, formula, argument));
  return steps->are_of_global ? steps->once(x) : x;
}

Array reduce_all(const Scope& scope, const Formula& formula, const Reducer& reducer, Array x) {
  ReduceContext context{.warnings = scope.warnings};
  context.name = [&](std::size_t /*range*/, std::size_t /*element*/) { return fmt::format("in '{}'", formula.text); };
  if (!scope.weight.empty() && reducer.definition().weighted && !x.is_scalar()) {
    const Array weights = scope.column(scope.weight);
    check_weights(x, weights);
    std::vector<std::size_t> row_of_element(x.cell().empty() ? 0 : x.size());
    for (std::size_t i = 0; i < row_of_element.size(); ++i) row_of_element[i] = i / x.cell_size();
    context.weights = x.cell().empty() ? weights : weights.take(row_of_element);
  }
  std::vector<std::size_t> run_starts;
  if (reducer.definition().of_runs) {
    if (x.cell_size() != 1)
      fail(Errc::wrong_shape, "'{}' takes one number a row, not cells of {}", reducer.name(), to_string(x.cell()));
    const RunKeys& parts = scope.of_parts;
    const GroupedRows order = runs_in(scope, parts.has_parts() ? parts.runs : scope.runs, x.rows());
    if (parts.has_parts()) context.steps = order.arranged(step_numbers(keys_in(scope, parts.all(), x.rows()), parts));
    x = order.arranged(x);
    if (context.weights) context.weights = order.arranged(*context.weights);
    std::ranges::transform(order.ranges, std::back_inserter(run_starts), &RowRange::begin);
    context.run_starts = run_starts;
  }
  const RowRange all{0, x.size()};
  return reduce_ranges(x.reshaped({x.size()}), {&all, 1}, {&reducer, 1}, context).front().reshaped({});
}

Array reduce_each_row(const Reducer& reducer, const Array& x) {
  std::vector<RowRange> cells(x.rows());
  for (std::size_t row = 0; row < x.rows(); ++row) cells[row] = {row * x.cell_size(), (row + 1) * x.cell_size()};
  const Array reduced = reduce_ranges(x.reshaped({x.size()}), cells, {&reducer, 1}).front();
  std::vector<std::size_t> rows(x.rows());
  for (std::size_t row = 0; row < x.rows(); ++row) rows[row] = x.is_missing(row) ? Array::no_row : row;
  return reduced.take(rows);  // the sum of a missing row is not 0
}

// The step of `row` must have one value. But `at_max(rank, load)` asks for a part, so only ties make that unclear.
void check_picked_row(const Scope& scope, const Formula& formula, const FormulaStep& step, const Array& value,
                      const Array& judged, std::size_t row) {
  const std::size_t argument = step.arguments.front();
  const std::optional<Steps> steps = steps_of_argument(scope, formula, argument);
  if (!steps || steps->agree_at(value, row)) return;
  if (!is_among(scope.of_parts.parts, formula.steps[argument].name))
    refuse_value_of_one_part(step.name, column_to_total(scope, formula, argument));
  std::vector<std::size_t> ties(judged.rows());
  for (std::size_t i = 0; i < ties.size(); ++i) ties[i] = judged.item(i) == judged.item(row) ? i : Array::no_row;
  if (!steps->agree_at(value.take(ties), row))
    fail(Errc::wrong_shape, "several parts of the run have that extreme, so '{}' has no one value", step.name);
}

// The first such row. A condition that is never true has no greatest row, and one that is never false no least.
Array at_extreme(const Scope& scope, const Formula& formula, const FormulaStep& step, const Array& value,
                 const Array& judged) {
  const std::string& name = step.name;
  if (!is_real(judged.dtype()) || !judged.cell().empty())
    fail(Errc::wrong_type, "the second argument of '{}' must be one real number for each row", name);
  const bool is_max = name == "at_max";
  const Item extreme = Sample(judged).reduce(is_max ? "max" : "min");
  if (const auto* number = std::get_if<double>(&extreme); number != nullptr && is_failed(*number))
    return failed_number<double>;
  std::size_t row = extreme.index() == 0 || extreme == Item(!is_max) ? Array::no_row : 0;
  while (row != Array::no_row && judged.item(row) != extreme) ++row;
  if (!value.is_scalar() && row < value.rows()) check_picked_row(scope, formula, step, value, judged, row);
  if (value.is_scalar() && row != Array::no_row) row = 0;
  const Array picked = value.take({&row, 1});
  return value.cell().empty() ? picked.reshaped({}) : picked;
}

Array take_step(const Scope& scope, const Formula& formula, const FormulaStep& step, std::vector<Array> arguments) {
  using StepKind = FormulaStep::Kind;
  const auto runs = [&] {
    const auto length = [](const Array& x) { return std::pair(!x.is_scalar(), x.rows()); };
    return runs_in(scope, scope.runs, std::ranges::max(arguments, {}, length).rows());
  };
  switch (step.kind) {
    case StepKind::constant: return step.value;
    case StepKind::column: return scope.column(step.name);
    case StepKind::function: return apply_function(step.name, arguments);
    case StepKind::along_rows: return apply_along_rows(step.name, arguments, runs());
    case StepKind::subscript: return slice_cells(arguments[0], step.subscripts);
    case StepKind::row_reducer: return reduce_each_row(step.name, arguments[0]);
    case StepKind::reducer: break;
  }
  if (has_total(step.name)) return total_of_run(step.name, arguments, runs());
  if (picks_a_row(step.name)) return at_extreme(scope, formula, step, arguments[0], arguments[1]);
  return reduce_all(scope, formula, step.name, rows_to_reduce(scope, formula, step, std::move(arguments[0])));
}

// It packs 64 at a time into bits, so that the false ones cost no branch.
std::vector<std::size_t> true_rows(std::span<const bool> truth) {
  constexpr std::uint64_t bytes_to_bits =
      std::endian::native == std::endian::little ? 0x0102040810204080 : 0x8040201008040201;
  std::vector<std::size_t> rows;
  for (std::size_t first = 0; first < truth.size(); first += 64) {
    std::array<std::uint64_t, 8> words{};
    std::memcpy(words.data(), &truth[first], std::min(sizeof words, truth.size() - first));
    std::uint64_t bits = 0;
    for (std::size_t w = 0; w < words.size(); ++w) bits |= (words[w] * bytes_to_bits) >> 56 << (8 * w);
    for (; bits != 0; bits &= bits - 1) rows.push_back(first + static_cast<std::size_t>(std::countr_zero(bits)));
  }
  return rows;
}

}  // namespace

Scope detail::scope_of(const Table& table, std::vector<std::string> runs) {
  const auto column = [&table](const std::string& name) { return table.column(name); };
  const RunKeys of_parts = run_keys(table, runs);
  const auto mark = [&table](const std::string& name) { return find_column(table, name); };
  return {.column = column, .runs = std::move(runs), .of_parts = of_parts, .mark = mark};
}

Array detail::evaluate(const Scope& scope, const Formula& formula, std::optional<std::size_t> top) {
  const DefaultFloats floats;
  return doing("evaluate", formula.text, [&] {
    std::map<std::size_t, Array> values;
    const std::vector<std::size_t> order = formula.below(top.value_or(formula.last()), [&](const FormulaStep& step) {
      const auto at = static_cast<std::size_t>(&step - formula.steps.data());
      if (auto value = scope.known ? scope.known(at) : std::nullopt) values.emplace(at, std::move(*value));
      return values.contains(at);
    });
    std::map<std::size_t, std::size_t> last_user;
    for (const std::size_t at : order) {
      for (const std::size_t argument : formula.steps[at].arguments) last_user[argument] = at;
    }
    for (const std::size_t at : order) {
      if (values.contains(at)) continue;
      std::vector<Array> arguments;
      for (const std::size_t argument : formula.steps[at].arguments) {
        arguments.push_back(values.at(argument));
        if (last_user[argument] == at) values.erase(argument);
      }
      values[at] = take_step(scope, formula, formula.steps[at], std::move(arguments));
    }
    return values.at(order.back());
  });
}

View<bool> detail::checked_truth(const Array& truth, std::string_view condition) {
  if (truth.dtype() != DType::boolean || !truth.cell().empty()) {
    throw Error(Errc::wrong_type, "filter by", std::string(condition), "it is not one true or false for each row");
  }
  return View<bool>(truth);
}

Table detail::rows_where(const Table& table, const Array& truth, std::string_view condition) {
  const View<bool> all = checked_truth(truth, condition);
  if (all.is_scalar()) return table.slice(0, all[0] ? table.rows() : 0);
  const std::span keep(all.data(), std::min(all.rows(), table.rows()));
  std::vector<std::size_t> rows = true_rows(keep);
  if (rows.empty()) return table.slice(0, 0);
  const bool lie_together = rows.back() - rows.front() + 1 == rows.size();
  return lie_together ? table.slice(rows.front(), rows.back() + 1) : table.take(std::move(rows));
}

Array evaluate(const Table& table, std::string_view expression) {
  Warnings warnings;
  const Formula formula = parse_formula(expression, [&](const std::string& name) { return table.contains(name); });
  const Names runs = run_columns(table);
  const Names columns = formula.columns(formula.last());
  for (const std::string& name : columns) {
    if (!table.contains(name)) fail_no_column(name, table.names(), expression);
  }
  const bool reduces = std::ranges::any_of(formula.steps, is_reducer);
  const Table marked = reduces ? with_step_marks(table, run_keys(table, runs), columns, "") : table;
  Scope scope = scope_of(marked, runs);
  scope.warnings = &warnings;
  Array value = detail::evaluate(scope, formula);
  warnings.report();
  return value;
}

Table where(const Table& table, std::string_view condition) {
  return rows_where(table, evaluate(table, condition), condition);
}

}  // namespace datafs

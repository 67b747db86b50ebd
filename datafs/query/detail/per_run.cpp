#include "datafs/query/detail/per_run.hpp"

#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/along_rows.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/key_index.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/written_nan.hpp"

namespace datafs::detail {
namespace {

constexpr const char* unfinished_name = "unfinished";
constexpr const char* changed_name = "changed";
constexpr const char* never_name = "never";

bool reduces_rows(const FormulaStep& step) {
  if (step.kind == FormulaStep::Kind::along_rows) return has_total(step.name);
  return is_reducer(step) || step.kind == FormulaStep::Kind::row_reducer;
}

void check_is_one_per_run(const Table& all, std::size_t runs, const std::string& name) {
  if (all.is_constant(all.position(name))) return;
  const bool is_plain = all.source(all.position(name)).outline().shape.size() == 1;
  if (is_plain && find_groups(all, {PerRun::run_number, name}).first_rows.size() == runs) return;
  fail(
      Errc::wrong_shape,
      "'{0}' varies within a run, so Query::per_run has no one value of it; reduce it, as in last({0}), or group by it",
      name);
}

// As the column declares, if the value is of its kind, and else as the reducer suggests. Null if neither speaks.
Meta better_way(const Formula& formula, const Table& rows) {
  static const Names of_its_kind = {"max", "min", "at_max", "at_min", "first", "last", "mean", "median", "sum"};
  const FormulaStep& top = formula.steps.back();
  const bool keeps_kind = is_reducer(top) && (is_among(of_its_kind, top.name) || top.name.starts_with("mean_last"));
  const FormulaStep& inner = keeps_kind ? formula.steps[top.arguments.front()] : top;
  if (inner.kind == FormulaStep::Kind::column && rows.contains(inner.name)) {
    const Meta& declared = rows.source(rows.position(inner.name)).meta()["better"];
    if (!declared.is_null()) return declared;
  }
  // `at_min(acc, loss)` says nothing about `acc`.
  return keeps_kind && (top.name == "max" || top.name == "min") ? Meta(top.name) : Meta();
}

Table keys_to_mark(const Table& rows, const Names& keys) {
  Table marks = Table({{PerRun::run_number, std::vector<bool>(rows.rows())}});
  for (const std::string& key : keys)
    marks = marks.with_column(key, rows.contains(key) ? rows.column(key) : Array::blank(DType::float32, rows.rows()));
  return marks;
}

}  // namespace

PerRun::PerRun(const std::vector<Query::Calculation>& asked, const std::function<bool(const std::string&)>& is_column) {
  for (const auto& [name, expression] : asked) {
    if (is_among(names_, name)) fail(Errc::bad_name, "Query::per_run has '{}' twice", name);
    names_.push_back(name);
    Formula& formula = formulas_.emplace_back(parse_formula(expression, is_column));
    for (const std::size_t at : formula.below(formula.last(), reduces_rows)) {
      FormulaStep& step = formula.steps[at];
      if (reduces_rows(step)) step.kind = FormulaStep::Kind::reducer;
      if (step.kind == FormulaStep::Kind::along_rows)
        throw Error(Errc::malformed, "evaluate", expression,
                    fmt::format("'{}' gives rows, so it needs a reducer round it", step.name));
    }
    inputs_ = union_of(inputs_, formula.columns(formula.last()));
  }
}

bool PerRun::lacks_a_setting(const Table& row) {
  for (std::size_t c = 0; c < row.columns(); ++c) {
    if (has_changed_in_its_run(row.source(c)) && row.column(c).is_missing(0)) return true;
  }
  return false;
}

Table PerRun::with_run_numbers(const Table& rows, const Names& keys) {
  return rows.with_column(run_number, keys.empty() ? Array(0) : Array(find_groups(rows, keys).all()));
}

// Within a reducer a column has the run's rows, and outside any its one value.
Array PerRun::value_of(std::size_t formula, const Table& run, const Table& first_row, const Path& path,
                       Warnings& warnings) const {
  const Formula& whole = formulas_[formula];
  const auto column_of = [](const Table& table) {
    return [&table](const std::string& name) {
      return table.contains(name) ? table.column(name) : Array::blank(DType::float64, table.rows());
    };
  };
  const Scope of_rows{.column = column_of(run),
                      .runs = path.parts.parts,
                      .warnings = &warnings,
                      .weight = path.weight,
                      .of_parts = path.parts,
                      .mark = [&run](const std::string& name) { return find_column(run, name); }};
  Scope of_end = of_rows;
  of_end.column = [&](const std::string& name) { return with_failed_end(of_rows.column(name)); };
  Scope of_run{.column = column_of(first_row)};
  of_run.known = [&](std::size_t step) {
    const std::string& name = whole.steps[step].name;
    const Scope& scope = name == "last" || name.starts_with("mean_last") ? of_end : of_rows;
    return is_reducer(whole.steps[step]) ? std::optional(evaluate(scope, whole, step)) : std::nullopt;
  };
  return evaluate(of_run, whole).slice(0, 1);
}

PerRun::Runs PerRun::rows(const Path& path, Warnings& warnings) const {
  const std::vector<std::size_t> first_rows = find_groups(path.all, {run_number}).first_rows;
  Names alone = path.kept;
  for (const Formula& formula : formulas_) alone = union_of(alone, formula.columns(formula.last(), is_reducer));
  for (const std::string& name : alone) {
    if (path.all.contains(name)) check_is_one_per_run(path.all, first_rows.size(), name);
  }
  const Table left = path.left.loaded();
  const GroupedRows order = rows_by_group(left, {run_number});
  const Table arranged = order.rows.empty() ? left : copy_of_rows(left.take(order.rows));
  std::vector<RowRange> rows_of_run(first_rows.size());
  for (const RowRange range : order.ranges)
    rows_of_run[arranged.slice(range.begin, range.begin + 1).column(run_number).as<std::size_t>()] = range;

  const Table firsts = path.all.take(first_rows).loaded();
  std::vector<std::size_t> shown;
  std::vector<Standing> standings;
  std::vector<std::vector<Array>> values(names_.size());
  for (std::size_t run = 0; run < first_rows.size(); ++run) {
    if (path.may_match.item(path.may_match.is_scalar() ? 0 : first_rows[run]) == Item(false)) continue;
    const Standing standing = path.standing(first_rows[run]);
    if (standing == Standing::changed && lacks_a_setting(firsts.slice(run, run + 1))) continue;
    shown.push_back(run);
    standings.push_back(standing);
    const bool is_taken = standing == Standing::taken;
    const Table own = arranged.slice(rows_of_run[run].begin, is_taken ? rows_of_run[run].end : 0);
    for (std::size_t f = 0; f < formulas_.size(); ++f) {
      const Array value = value_of(f, own, firsts.slice(run, run + 1), path, warnings);
      values[f].push_back(is_taken ? value : Array::blank(value.dtype(), 1, value.cell()));
    }
  }
  std::vector<Pinned> columns;
  const Table runs = firsts.take(shown);
  for (const std::string& name : path.kept) {
    const Pinned& source = runs.source(runs.position(name));
    const Array column = runs.is_constant(runs.position(name)) ? source.elements() : runs.column(name);
    columns.emplace_back(Pinned::value(name, column)).shared_meta = source.shared_meta;
  }
  for (std::size_t f = 0; f < names_.size(); ++f) {
    Pinned& result = columns.emplace_back(Pinned::value(names_[f], shown.empty() ? Array() : concatenate(values[f])));
    if (const Meta better = better_way(formulas_[f], path.all); !better.is_null()) {
      Meta meta;
      meta.set("better", better);
      result.set_meta(std::move(meta));
    }
    if (conventional_role(result.name) != Role::measure) declare(result, Role::measure);
  }
  return {Table::of_values(std::move(columns)).slice(0, shown.size()), std::move(standings)};
}

Table PerRun::left_out(const Runs& runs, const Names& keys) const {
  const Table& rows = runs.rows;
  Table marks = keys_to_mark(rows, keys);
  std::vector<bool> lacks_any(rows.rows());
  const auto mark = [&](const std::string& name, const auto& is_counted) {
    std::vector<std::int64_t> ones(rows.rows());
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      if (!is_counted(row)) continue;
      ones[row] = 1;
      lacks_any[row] = true;
    }
    if (std::ranges::count(ones, 1) != 0) marks = marks.with_column(name, std::move(ones));
  };
  for (const std::string& name : names_) {
    const Array values = rows.column(name);
    mark(name + '/' + never_name,
         [&](std::size_t row) { return runs.standings[row] == Standing::taken && values.is_missing(row); });
  }
  mark(unfinished_name, [&](std::size_t row) { return runs.standings[row] == Standing::unfinished; });
  mark(changed_name, [&](std::size_t row) { return runs.standings[row] == Standing::changed; });
  return marks.filter([&](std::size_t row) { return lacks_any[row]; });
}

Table mark_of_unfinished(const Table& row, const Names& keys) {
  return keys_to_mark(row, keys).with_column(unfinished_name, std::vector<std::int64_t>{1});
}

Table with_runs_left_out(Table statistics, const std::vector<Table>& left_out, const Names& keys) {
  if (left_out.empty()) return statistics;
  const Table marks = stack_keyed(left_out, keys).without(PerRun::run_number);
  KeyIndex index;
  const std::vector<std::uint32_t> group_of_row = index.groups_of(key_columns(statistics, keys), statistics.rows());
  const std::vector<std::uint32_t> group_of_mark = index.groups_of(key_columns(marks, keys), marks.rows());
  const bool has_row_for_each_value = keys.empty() && statistics.contains("name");
  std::vector<std::int64_t> never(statistics.rows());
  for (const std::string& name : marks.names()) {
    if (is_among(keys, name)) continue;
    const View<std::int64_t> ones = marks.column<std::int64_t>(name);  // missing rows hold 0
    std::vector<std::int64_t> of_group(index.size()), counts(statistics.rows());
    for (std::size_t i = 0; i < ones.size(); ++i) of_group[group_of_mark[i]] += ones[i];
    for (std::size_t row = 0; row < counts.size(); ++row) counts[row] = of_group[group_of_row[row]];
    if (!has_row_for_each_value || name == unfinished_name || name == changed_name) {
      statistics = statistics.with_column(unused_name(name, {&statistics, 1}), std::move(counts));
      continue;
    }
    const Array values = statistics.column("name");
    for (std::size_t row = 0; row < never.size(); ++row)
      never[row] += values.text(row) == directory_of_column(name) ? counts[row] : 0;
    statistics = statistics.with_column(never_name, never);
  }
  return statistics;
}

}  // namespace datafs::detail

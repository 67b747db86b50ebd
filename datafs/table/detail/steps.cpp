#include "datafs/table/detail/steps.hpp"

#include <algorithm>

#include "datafs/stats/detail/large_array.hpp"
#include "datafs/stats/detail/sample.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view step_mark_prefix = "(steps of the ";

// Numbers that have failed are alike too.
bool rows_agree(const Array& values, std::size_t a, std::size_t b) {
  const std::size_t cell = values.cell_size();
  const auto has_failed = [](const Item& item) {
    const auto* number = std::get_if<double>(&item);
    return number != nullptr && is_nan(*number);
  };
  for (std::size_t e = 0; a != b && e < cell; ++e) {
    const Item one = values.item(a * cell + e), other = values.item(b * cell + e);
    if (one != other && !(has_failed(one) && has_failed(other))) return false;
  }
  return true;
}

Array missing_where(const Array& values, const Array& other) {
  if (!other.has_missing_rows()) return values;
  std::vector<std::size_t> rows(values.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = other.is_missing(row) ? Array::no_row : row;
  return values.take(rows);
}

}  // namespace

std::string step_mark(const std::string& column, bool is_global) {
  return fmt::format("{}{} {})", step_mark_prefix, is_global ? "global" : "parts'", column);
}

bool is_step_mark(std::string_view name) { return name.starts_with(step_mark_prefix); }

bool has_step_marks(const Table& table) {
  for (std::size_t c = 0; c < table.columns(); ++c) {
    if (is_step_mark(table.source(c).name)) return true;
  }
  return false;
}

std::vector<std::size_t> Steps::first_rows(const Array& values, GroupOfRow groups) const {
  const std::size_t numbered = std::min(values.rows(), numbers.rows());
  std::vector<Array> keys = {numbers.slice(0, numbered)};
  if (!groups.empty()) keys.emplace_back(std::vector<std::uint32_t>(groups.data(), groups.data() + numbered));
  const Groups steps = find_groups(keys, numbered);
  const std::vector<std::uint32_t> step_of_row = steps.all();
  std::vector<std::size_t> of_step(steps.first_rows.size(), Array::no_row), firsts(values.rows(), Array::no_row);
  for (std::size_t row = 0; row < firsts.size(); ++row) {
    if (values.is_missing(row)) continue;
    firsts[row] = row;
    if (row >= numbered || numbers.is_missing(row)) continue;
    std::size_t& first = of_step[step_of_row[row]];
    firsts[row] = first = std::min(first, row);
  }
  return firsts;
}

Array Steps::once(const Array& values, GroupOfRow groups) const {
  std::vector<std::size_t> rows = first_rows(values, groups);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = rows[row] == row ? row : Array::no_row;
  return values.take(rows);
}

bool Steps::agree(const Array& values, GroupOfRow groups) const {
  const std::vector<std::size_t> firsts = first_rows(values, groups);
  for (std::size_t row = 0; row < firsts.size(); ++row) {
    if (firsts[row] != Array::no_row && !rows_agree(values, firsts[row], row)) return false;
  }
  return true;
}

bool Steps::agree_at(const Array& values, std::size_t row) const {
  const std::span<const std::int64_t> steps = numbers.numbers<std::int64_t>();
  if (row >= steps.size() || numbers.is_missing(row)) return true;
  for (std::size_t other = 0; other < std::min(steps.size(), values.rows()); ++other) {
    if (steps[other] == steps[row] && !values.is_missing(other) && !rows_agree(values, row, other)) return false;
  }
  return true;
}

// If the rows go part by part, the last row need not be of the last step.
Steps::Ends Steps::ends(const Array& values, bool are_last, GroupOfRow groups, std::size_t group_count) const {
  const std::span<const std::int64_t> steps = numbers.numbers<std::int64_t>();
  Ends found{std::vector<std::size_t>(group_count, Array::no_row), std::vector<bool>(group_count)};
  for (std::size_t row = 0; row < std::min(steps.size(), values.rows()); ++row) {
    if (values.is_missing(row)) continue;
    const std::size_t group = groups.empty() ? 0 : groups[row];
    std::size_t& end = found.rows[group];
    if (end == Array::no_row || (are_last ? steps[row] > steps[end] : steps[row] < steps[end])) {
      end = row;
      found.differ[group] = false;
    } else if (steps[row] == steps[end] && !rows_agree(values, end, row)) {
      found.differ[group] = true;
    }
  }
  return found;
}

std::optional<Steps> steps_of(const Names& columns,
                              const std::function<std::optional<Array>(const std::string&)>& find) {
  std::optional<Steps> steps;
  bool are_all_global = true;
  for (const std::string& column : columns) {
    std::optional<Array> numbers = find(step_mark(column, true));
    are_all_global = are_all_global && numbers.has_value();
    if (!numbers) numbers = find(step_mark(column, false));
    if (numbers) steps = Steps{steps ? missing_where(steps->numbers, *numbers) : *numbers};
  }
  if (steps) steps->are_of_global = are_all_global;
  return steps;
}

std::optional<Array> find_column(const Table& table, const std::string& name) {
  return table.contains(name) ? std::optional(table.column(name)) : std::nullopt;
}

std::optional<Steps> steps_of(const Table& table, const Names& columns) {
  return steps_of(columns, [&](const std::string& name) { return find_column(table, name); });
}

bool takes_every_row(const Reducer& reducer) {
  const std::string_view name = reducer.definition().built_in;
  return name == "sum" || name == "prod" || name == "sum_sq" || name == "l1" || name == "l2" || name == "nan_ratio";
}

bool takes_an_end(const Reducer& reducer) {
  return reducer.definition().built_in == "first" || reducer.definition().built_in == "last";
}

void refuse_value_of_one_part(std::string_view reducer, std::string_view column) {
  fail(Errc::wrong_shape,
       "the parts of the run, such as its ranks, have values of their own, so '{}' would leave some out; for "
       "their sum say Query::total {}, or choose one of them with Query::where",
       reducer, column);
}

void check_last_rows(const Reducer& reducer, const Steps& steps, const Array& values, Steps::GroupOfRow groups,
                     std::string_view column) {
  if (reducer.definition().built_in != "mean_last" || steps.are_of_global) return;
  const std::vector<std::size_t> firsts = steps.first_rows(values, groups);
  for (std::size_t row = 0; row < firsts.size(); ++row) {
    if (firsts[row] < row) refuse_value_of_one_part(reducer.name(), column);
  }
}

std::vector<RowRange> batches_of_steps(const Array& numbers, std::size_t rows_in_batch) {
  const std::span<const std::int64_t> steps = numbers.numbers<std::int64_t>();
  if (steps.size() <= rows_in_batch || !std::ranges::is_sorted(steps)) return {{0, steps.size()}};
  std::vector<RowRange> batches;
  for (std::size_t begin = 0; begin < steps.size(); begin = batches.back().end) {
    const std::int64_t last = steps[std::min(begin + rows_in_batch, steps.size()) - 1];
    batches.push_back({begin, static_cast<std::size_t>(std::ranges::upper_bound(steps, last) - steps.begin())});
  }
  return batches;
}

StepSurvey::StepSurvey(const Table& table, const RunKeys& keys, std::size_t path) : table_(table) {
  const Table of_keys = keys.all().empty() ? table : table.select(keys.all()).loaded_for_slices();
  LargeArray numbers(DType::int64, {table.rows()});
  KeyIndex runs, steps_of_all_runs;
  StepCounter counter;
  for (std::size_t first = 0; first < table.rows(); first += batch_rows) {
    const Table batch = of_keys.slice(first, first + batch_rows);
    const std::size_t rows = batch.rows();
    std::vector<std::uint32_t> run_of_row = runs.groups_of(key_columns(batch, keys.runs), rows);
    run_of_row.resize(rows);
    std::vector<std::uint32_t> steps = counter.steps_of({batch, keys}, run_of_row);
    if (!keys.runs.empty()) steps = steps_of_all_runs.groups_of(std::vector{Array(run_of_row), Array(steps)}, rows);
    for (std::size_t row = 0; row < rows; ++row) {
      numbers.data<std::int64_t>()[first + row] = static_cast<std::int64_t>(path << 32 | steps[row]);
      steps_ = std::max(steps_, steps[row] + std::size_t{1});
    }
  }
  numbers_ = numbers.array();
  batches_ = batches_of_steps(numbers_, batch_rows);
}

bool StepSurvey::each_batch(const std::string& column, const std::function<bool(const Array&, const Steps&)>& use,
                            bool backward) const {
  const Table own = table_.select({column}).loaded_for_slices();
  for (std::size_t b = 0; b < batches_.size(); ++b) {
    const auto [begin, end] = batches_[backward ? batches_.size() - 1 - b : b];
    if (!use(own.slice(begin, end).column(column), {numbers_.slice(begin, end)})) return false;
  }
  return true;
}

bool StepSurvey::is_global(const std::string& column) const {
  return table_.is_constant(table_.position(column)) ||
         each_batch(column, [](const Array& values, const Steps& steps) { return steps.agree(values); });
}

Pinned StepSurvey::mark(const std::string& column, bool is_global) const {
  return Pinned::value(step_mark(column, is_global), numbers_);
}

std::optional<Array> StepSurvey::last_value(const std::string& column) const {
  std::optional<Array> last;
  const auto look = [&](const Array& values, const Steps& steps) {
    const Steps::Ends ends = steps.ends(values, true);
    last = ends.differ.front() ? std::nullopt : std::optional(values.take(ends.rows));
    return ends.rows.front() == Array::no_row;
  };
  each_batch(column, look, true);
  return last;
}

Array StepSurvey::reduced(const std::string& column, const Reducer& reducer) const {
  std::vector<Array> results;
  each_batch(column, [&](const Array& values, const Steps& steps) {
    const GroupedRows order = order_by_group(find_groups({&steps.numbers, 1}, values.rows()));
    std::vector<std::size_t> measured(order.ranges.size(), Array::no_row);
    for (std::size_t step = 0; step < measured.size(); ++step) {
      for (std::size_t i = order.ranges[step].begin; i < order.ranges[step].end; ++i)
        measured[step] = values.is_missing(order.row_at(i)) ? measured[step] : step;
    }
    results.push_back(reduce_ranges(order.arranged(values), order.ranges, {&reducer, 1}).front().take(measured));
    return true;
  });
  return concatenate(results);
}

Table with_step_marks(const Table& table, const RunKeys& keys, const Names& columns, const std::string& weight) {
  if (!keys.has_parts()) return table;
  const StepSurvey survey(table, keys);
  if (!survey.has_repeats()) return table;
  const bool weigh_alike = !table.contains(weight) || survey.is_global(weight);
  Table marked = table;
  for (const std::string& column : columns) {
    const Pinned mark = survey.mark(column, weigh_alike && survey.is_global(column));
    marked = marked.with_column(mark.name, mark.array);
  }
  return marked;
}

Table with_steps_counted_once(const Table& table, const Names& columns, const Names& keys) {
  if (!has_step_marks(table)) return table;
  const Names names = table.names();
  Names present = keys;
  std::erase_if(present, [&](const std::string& key) { return !table.contains(key); });
  const std::vector<std::uint32_t> groups = find_groups(table, present).of_row;
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < names.size(); ++c) {
    if (is_step_mark(names[c])) continue;
    Pinned& value = values.emplace_back(table.source(c));
    if (table.is_constant(c)) continue;
    const bool is_counted = is_among(columns, names[c]) && !is_among(keys, names[c]);
    const std::optional<Steps> steps = is_counted ? steps_of(table, {names[c]}) : std::nullopt;
    value.array = steps && steps->are_of_global ? steps->once(table.column(c), groups) : table.column(c);
    value.source = nullptr;
  }
  return Table::of_values(std::move(values));
}

}  // namespace datafs::detail

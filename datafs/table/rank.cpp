#include "datafs/table/rank.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/stats/detail/warnings.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/scope.hpp"
#include "datafs/table/detail/stacker.hpp"
#include "datafs/table/expression.hpp"

namespace datafs {

using detail::fail;

namespace {

using Goal = Objective::Goal;

std::vector<Objective> settled_objectives(const Table& table, std::vector<Objective> objectives) {
  const bool all_hinted = objectives.empty();
  for (std::size_t c = 0; c < table.columns() && all_hinted; ++c) {
    if (table.source(c).meta().contains("better")) objectives.push_back({table.source(c).name});
  }
  if (objectives.empty())
    fail(std::errc::invalid_argument, "there is no objective, and no column has the metadata `better`");
  for (Objective& objective : objectives) {
    const Meta& better = table.source(table.position(objective.column)).meta()["better"];
    if (objective.goal == Goal::hinted && better != Meta("max") && better != Meta("min"))
      fail(std::errc::invalid_argument, R"(the metadata `better` of '{}' is not "max" or "min")", objective.column);
    if (objective.goal == Goal::hinted) objective.goal = better == Meta("max") ? Goal::max : Goal::min;
    if (!(objective.weight > 0) || detail::is_infinite(objective.weight))
      fail(std::errc::invalid_argument, "the weight of '{}' must be above 0, not {}", objective.column,
           objective.weight);
  }
  return objectives;
}

View<double> numbers_of_objective(const Table& table, const Objective& objective) {
  const Array column = table.column(objective.column);
  if (!is_real(column.dtype()) || !column.cell().empty())
    fail(Errc::wrong_type, "the objective '{}' is not one real number a row", objective.column);
  return View<double>(column.astype(DType::float64));
}

// Ratios mean nothing for a column that reaches 0, so there differences count, as shares of its mean size. This gives
// that size, or nothing for a column that stays above 0.
std::optional<double> size_of_objective(const Table& table, const Objective& objective) {
  bool is_positive = true;
  long double sum = 0, count = 0;
  for (std::size_t first = 0; first < table.rows(); first += detail::batch_rows) {
    for (const double x : numbers_of_objective(table.slice(first, first + detail::batch_rows), objective)) {
      is_positive = is_positive && !(x <= 0);
      sum += detail::is_finite(x) ? std::abs(x) : 0;
      count += detail::is_finite(x) ? 1 : 0;
    }
  }
  if (is_positive) return std::nullopt;
  return sum > 0 ? static_cast<double>(sum / count) : 1;
}

// Each row's standing in every objective, where more is better.
class Standings {
 public:
  Standings(const Table& table, const std::vector<Objective>& objectives, std::span<const std::optional<double>> sizes)
      : scores(table.rows()), width_(objectives.size()), gains_(table.rows() * width_) {
    double weights = 0;
    for (const Objective& objective : objectives) weights += objective.weight;
    for (std::size_t k = 0; k < width_; ++k) {
      const Objective& objective = objectives[k];
      const View<double> x = numbers_of_objective(table, objective);
      const double sign = objective.goal == Goal::max ? 1 : -1;
      const std::optional<double> size = sizes[k];
      for (std::size_t row = 0; row < x.size(); ++row) {
        gains_[row * width_ + k] = sign * x[row];
        scores[row] += sign * objective.weight / weights * (size ? x[row] / *size : std::log(x[row]));
      }
    }
  }

  /// A row comes before every row that it dominates.
  bool precedes(std::size_t a, std::size_t b) const {
    if (detail::is_nan(scores[a]) || detail::is_nan(scores[b])) return !detail::is_nan(scores[a]);
    return scores[a] != scores[b] ? scores[a] > scores[b] : std::ranges::lexicographical_compare(gains(b), gains(a));
  }
  bool has_failed(std::size_t row) const {
    return std::ranges::any_of(gains(row), [](double gain) { return detail::is_failed(gain); });
  }
  bool dominates(std::size_t a, std::size_t b) const {
    return std::ranges::equal(gains(a), gains(b), std::greater_equal()) && !std::ranges::equal(gains(a), gains(b));
  }

  /// The logarithms; NaN where an objective is missing.
  std::vector<double> scores;

 private:
  std::span<const double> gains(std::size_t row) const { return std::span(gains_).subspan(row * width_, width_); }
  std::size_t width_;
  std::vector<double> gains_;
};

// A row passes if it has a value for each objective and meets each condition.
View<bool> passing(const Table& table, const std::vector<Objective>& objectives,
                   const std::vector<std::string>& conditions) {
  detail::LargeArray passes(DType::boolean, {table.rows()});
  std::fill_n(passes.data<bool>(), table.rows(), true);
  for (std::size_t first = 0; first < table.rows(); first += detail::batch_rows) {
    for (const Objective& objective : objectives) {
      const View<double> x = numbers_of_objective(table.slice(first, first + detail::batch_rows), objective);
      for (std::size_t row = 0; row < x.size(); ++row) passes.data<bool>()[first + row] &= !detail::is_nan(x[row]);
    }
  }
  for (const std::string& condition : conditions) {
    const View<bool> truth = detail::checked_truth(evaluate(table, condition), condition);
    for (std::size_t row = 0; row < table.rows(); ++row) passes.data<bool>()[row] &= truth[truth.is_scalar() ? 0 : row];
  }
  return View<bool>(passes.array());
}

// The rows that stay, best first. Whatever stays of a table also stays of any part of it.
std::vector<std::size_t> staying_rows(const Table& table, const Standings& standings, const View<bool>& passes,
                                      const RankOptions& options) {
  const detail::Groups groups = detail::find_groups(table, options.by);
  const std::vector<std::uint32_t> group_of = groups.all();
  std::size_t most = options.top;
  if (most == 0) most = options.by.empty() || options.pareto ? table.rows() : 1;
  const auto precedes = [&](std::size_t a, std::size_t b) {
    if (standings.has_failed(a) != standings.has_failed(b)) return standings.has_failed(b);
    if (passes[a] != passes[b]) return passes[a];
    return standings.precedes(a, b) || (!standings.precedes(b, a) && a < b);
  };
  std::vector<std::size_t> order(table.rows());
  std::iota(order.begin(), order.end(), 0);
  if (options.by.empty() && !options.pareto && most < order.size()) {
    std::ranges::nth_element(order, order.begin() + static_cast<std::ptrdiff_t>(most), precedes);
    order.resize(most);
  }
  std::ranges::sort(order, precedes);
  std::vector<std::vector<std::size_t>> kept_of_group(groups.first_rows.size());
  std::vector<std::size_t> rows;
  for (const std::size_t row : order) {
    std::vector<std::size_t>& kept = kept_of_group[group_of[row]];
    if (kept.size() == most) continue;
    const auto beats_it = [&](std::size_t other) { return standings.dominates(other, row); };
    if (options.pareto && !standings.has_failed(row) &&
        (!passes[row] || detail::is_nan(standings.scores[row]) || std::ranges::any_of(kept, beats_it)))
      continue;
    kept.push_back(row);
    rows.push_back(row);
  }
  return rows;
}

// The rows in which an objective is a failed number.
Table failed_rows(const Table& table, const std::vector<Objective>& objectives) {
  std::vector<std::size_t> rows;
  for (std::size_t first = 0; first < table.rows(); first += detail::batch_rows) {
    const Table batch = table.slice(first, first + detail::batch_rows);
    std::vector<bool> has_failed(batch.rows());
    for (const Objective& objective : objectives) {
      const View<double> x = numbers_of_objective(batch, objective);
      for (std::size_t row = 0; row < x.size(); ++row) has_failed[row] = has_failed[row] || detail::is_failed(x[row]);
    }
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      if (has_failed[row]) rows.push_back(first + row);
    }
  }
  return table.take(std::move(rows));
}

// Those that say which run or setting a row is of, or else the first.
std::vector<std::string> columns_that_name_rows(const Table& table) {
  constexpr std::size_t most = 4;
  std::vector<std::string> names;
  std::string first;
  for (const Field& field : table.schema().fields) {
    if (!field.cell.empty() || is_complex(field.type)) continue;
    if (first.empty()) first = field.name;
    const bool is_result = field.role == Role::measure || field.role == Role::error || field.role == Role::weight;
    if (names.size() < most && (!is_result || field.type == DType::string)) names.push_back(field.name);
  }
  return names.empty() ? std::vector{first} : names;
}

void name_failed_rows(const Table& failed, const RankOptions& options) {
  constexpr std::size_t most_named = 10;
  const std::vector<std::string> keys = options.by.empty() ? columns_that_name_rows(failed) : options.by;
  const std::vector<std::size_t> rows = detail::find_groups(failed, keys).first_rows;
  std::vector<std::string> names;
  for (const std::size_t row : std::span(rows).first(std::min(rows.size(), most_named)))
    names.push_back(detail::keys_text(failed, keys, row));
  if (rows.size() > most_named) names.push_back(fmt::format("and {} more", rows.size() - most_named));
  detail::Warnings warnings;
  warnings.add(fmt::format("an objective has failed (NaN), so these rank last: {}", fmt::join(names, "; ")));
  warnings.report(options.warn);
}

// For each ranked row, whether one of the failed rows is of its group.
std::vector<bool> in_failed_groups(const Table& ranked, const Table& failed, const std::vector<std::string>& by) {
  std::vector<bool> found(ranked.rows());
  if (by.empty() || failed.rows() == 0) return found;
  const detail::Groups groups = detail::find_groups(stack({failed.select(by), ranked.select(by)}), by);
  const std::vector<std::uint32_t> group_of = groups.all();
  for (std::size_t row = 0; row < ranked.rows(); ++row)
    found[row] = groups.first_rows[group_of[failed.rows() + row]] < failed.rows();
  return found;
}

}  // namespace

Table rank(const Table& table, const RankOptions& options) {
  const detail::DefaultFloats floats;
  const std::vector<Objective> objectives = settled_objectives(table, options.objectives);
  std::vector<std::optional<double>> sizes(objectives.size());
  std::ranges::transform(objectives, sizes.begin(), [&](const Objective& it) { return size_of_objective(table, it); });
  const std::string passes = detail::unused_name("passes", {&table, 1});
  const auto staying_in = [&](const Table& part) {
    return part.take(staying_rows(part, Standings(part, objectives, sizes), part.column<bool>(passes), options));
  };
  Table candidates = table.with_column(passes, passing(table, objectives, options.require));
  if (table.rows() > detail::batch_rows && (options.top != 0 || options.pareto || !options.by.empty())) {
    detail::Stacker of_batches;
    detail::for_each_batch(candidates, [&](const Table& batch, bool /*is_first*/) -> detail::Consume {
      return [&, part = of_batches.prepare(staying_in(batch))] {
        of_batches.add(part);
        return true;
      };
    });
    candidates = of_batches.finish();
  }
  const Table staying = staying_in(candidates);
  const Table failed = failed_rows(table, objectives);
  if (failed.rows() != 0) name_failed_rows(failed, options);
  const std::vector<bool> is_of_failed_group = in_failed_groups(staying, failed, options.by);
  std::vector<std::size_t> order(staying.rows());
  std::iota(order.begin(), order.end(), 0);
  const auto last =
      std::stable_partition(order.begin(), order.end(), [&](std::size_t row) { return !is_of_failed_group[row]; });
  const Table ranked = staying.take(order);
  std::vector<double> scores = Standings(ranked, objectives, sizes).scores;
  std::fill(scores.end() - (order.end() - last), scores.end(), detail::failed_number<double>);
  const double best = scores.empty() ? 0 : scores.front();
  for (double& score : scores) score = score == best ? 1 : std::exp(score - best);
  return ranked.without(passes)
      .with_column(detail::unused_name("score", {&table, 1}), std::move(scores))
      .with_column(passes, ranked.column(passes));
}

}  // namespace datafs

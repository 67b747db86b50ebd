#include "datafs/table/rank.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/scope.hpp"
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

// Each row's standing in every objective, where more is better.
class Standings {
 public:
  Standings(const Table& table, const std::vector<Objective>& objectives)
      : scores(table.rows()), width_(objectives.size()), gains_(table.rows() * width_) {
    double weights = 0;
    for (const Objective& objective : objectives) weights += objective.weight;
    for (std::size_t k = 0; k < width_; ++k) {
      const Objective& objective = objectives[k];
      const Array column = table.column(objective.column);
      if (!is_real(column.dtype()) || !column.cell().empty())
        fail(Errc::wrong_type, "the objective '{}' is not one real number a row", objective.column);
      const View<double> x(column.astype(DType::float64));
      // Ratios mean nothing for a column that reaches 0, so there differences count, as shares of its mean size.
      const bool positive = std::ranges::none_of(x, [](double one) { return one <= 0; });
      const auto finite =
          static_cast<double>(std::ranges::count_if(x, [](double one) { return detail::is_finite(one); }));
      double size = 0;
      for (const double one : x) size += detail::is_finite(one) ? std::abs(one) / finite : 0;
      const double sign = objective.goal == Goal::max ? 1 : -1;
      for (std::size_t row = 0; row < x.size(); ++row) {
        gains_[row * width_ + k] = sign * x[row];
        scores[row] +=
            sign * objective.weight / weights * (positive ? std::log(x[row]) : x[row] / (size > 0 ? size : 1));
      }
    }
  }

  /// A row comes before every row that it dominates.
  bool precedes(std::size_t a, std::size_t b) const {
    if (detail::is_nan(scores[a]) || detail::is_nan(scores[b])) return !detail::is_nan(scores[a]);
    return scores[a] != scores[b] ? scores[a] > scores[b] : std::ranges::lexicographical_compare(gains(b), gains(a));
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

std::vector<bool> passing(const Table& table, const std::vector<std::string>& conditions) {
  std::vector<std::int64_t> numbers(table.rows());
  std::iota(numbers.begin(), numbers.end(), 0);
  Table kept({{"row", numbers}});
  std::vector<std::size_t> met(table.rows());
  for (const std::string& condition : conditions) {
    for (const std::int64_t row :
         detail::rows_where(kept, evaluate(table, condition), condition).column<std::int64_t>("row"))
      ++met[static_cast<std::size_t>(row)];
  }
  std::vector<bool> passes(table.rows());
  for (std::size_t row = 0; row < met.size(); ++row) passes[row] = met[row] == conditions.size();
  return passes;
}

}  // namespace

Table rank(const Table& table, const RankOptions& options) {
  const detail::DefaultFloats floats;
  const Standings standings(table, settled_objectives(table, options.objectives));
  const std::vector<bool> passes = passing(table, options.require);
  std::vector<std::size_t> order(table.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
    return passes[a] != passes[b] ? passes[a] : standings.precedes(a, b);
  });

  const detail::Groups groups = detail::find_groups(table, options.by);
  const std::vector<std::uint32_t> group_of = groups.all();
  const std::size_t most = options.top != 0 ? options.top : options.by.empty() || options.pareto ? table.rows() : 1;
  std::vector<std::vector<std::size_t>> kept_of_group(groups.first_rows.size());
  std::vector<std::size_t> rows;
  std::vector<double> scores;
  std::vector<bool> kept_passes;
  for (const std::size_t row : order) {
    std::vector<std::size_t>& kept = kept_of_group[group_of[row]];
    const double score = standings.scores[row];
    if (kept.size() == most) continue;
    if (options.pareto && (!passes[row] || detail::is_nan(score) || std::ranges::any_of(kept, [&](std::size_t other) {
          return standings.dominates(other, row);
        })))
      continue;
    kept.push_back(row);
    rows.push_back(row);
    const double best = standings.scores[order.front()];
    scores.push_back(score == best ? 1 : std::exp(score - best));
    kept_passes.push_back(passes[row]);
  }
  return table.take(std::move(rows))
      .with_column(detail::unused_name("score", {&table, 1}), std::move(scores))
      .with_column(detail::unused_name("passes", {&table, 1}), kept_passes);
}

}  // namespace datafs

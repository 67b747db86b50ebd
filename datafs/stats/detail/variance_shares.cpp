#include "datafs/stats/detail/variance_shares.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <numeric>

namespace datafs::detail {
namespace {

// Positions among a model's columns.
using Regressors = std::vector<Eigen::Index>;

Regressors both_regressors(Regressors first, const Regressors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// It is centred among the observations that have the factor, so it does not tell them from the others.
std::vector<double> regressor_of(const Factor& factor, std::size_t number) {
  std::vector<double> column(factor.level_of.size());
  double sum = 0, count = 0;
  for (std::size_t i = 0; i < column.size(); ++i) {
    const std::uint32_t level = factor.level_of[i];
    if (level == Factor::absent) continue;
    const double place = 2.0 * level / static_cast<double>(factor.levels - 1) - 1;
    const double chebyshev = std::cos(static_cast<double>(number) * std::acos(place));
    column[i] = factor.degree != 0 ? chebyshev : static_cast<double>(level == number);
    sum += column[i];
    ++count;
  }
  for (std::size_t i = 0; i < column.size(); ++i) column[i] -= factor.level_of[i] == Factor::absent ? 0 : sum / count;
  return column;
}

Factor presence_of(Factor factor) {
  for (std::uint32_t& level : factor.level_of) level = level == Factor::absent ? 0 : 1;
  return {std::move(factor.level_of), 2};
}

// Least squares on any of its columns, all of which are centred.
class AdditiveModel {
 public:
  struct Explained {
    double squares = 0;
    Eigen::Index rank = 0;
  };

  explicit AdditiveModel(std::vector<double> centred_values) : values_(std::move(centred_values)) {}

  Regressors add(const Factor& factor) {
    Regressors added;
    for (std::size_t number = 1; number < factor.levels && (factor.degree == 0 || number <= factor.degree); ++number) {
      added.push_back(std::ssize(columns_));
      const std::vector<double>& column = columns_.emplace_back(regressor_of(factor, number));
      const Eigen::Index last = added.back();
      products_.conservativeResize(last + 1, last + 1);
      with_values_.conservativeResize(last + 1);
      with_values_(last) = dot(column, values_);
      for (Eigen::Index other = 0; other <= last; ++other)
        products_(last, other) = products_(other, last) = dot(column, columns_[static_cast<std::size_t>(other)]);
    }
    return added;
  }

  double total() const { return dot(values_, values_); }

  Explained explained_by(const Regressors& regressors) const {
    constexpr double least_pivot = 1e-10;
    if (regressors.empty()) return {};
    Eigen::FullPivLU<Eigen::MatrixXd> equations(products_(regressors, regressors).eval());
    equations.setThreshold(least_pivot);
    const Eigen::VectorXd right = with_values_(regressors), effects = equations.solve(right);
    return {right.dot(effects), equations.rank()};
  }

  bool spans(const Regressors& these, const Regressors& others) const {
    return explained_by(both_regressors(these, others)).rank == explained_by(these).rank;
  }

 private:
  static double dot(const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  std::vector<double> values_;
  std::vector<std::vector<double>> columns_;
  Eigen::MatrixXd products_;
  Eigen::VectorXd with_values_;
};

}  // namespace

VarianceShares variance_shares(std::span<const double> values, const std::vector<Factor>& factors) {
  VarianceShares shares{std::vector<double>(factors.size(), NAN)};
  if (values.empty() || std::ranges::min(values) == std::ranges::max(values)) return shares;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  std::vector<double> centred;
  for (const double value : values) centred.push_back(value - mean);
  AdditiveModel model(std::move(centred));

  std::vector<Regressors> terms;
  Regressors all;
  for (const Factor& factor : factors) all = both_regressors(all, terms.emplace_back(model.add(factor)));
  // That a factor is absent is its own effect, unless others settle it, as the optimiser does for the momentum.
  for (std::size_t f = 0; f < factors.size(); ++f) {
    if (std::ranges::count(factors[f].level_of, Factor::absent) == 0) continue;
    const Regressors presence = model.add(presence_of(factors[f]));
    if (model.spans(all, presence)) continue;
    terms[f] = both_regressors(terms[f], presence);
    all = both_regressors(all, presence);
  }

  const AdditiveModel::Explained whole = model.explained_by(all);
  const double freedom = count - 1 - static_cast<double>(whole.rank), total = model.total();
  if (freedom < 1) return shares;
  const double noise = std::max(total - whole.squares, 0.0) / freedom;
  shares.rest = std::min(noise * (count - 1) / total, 1.0);
  shares.shared = 1 - shares.rest;
  for (std::size_t f = 0; f < factors.size(); ++f) {
    // A factor that implies this one, as a model does its family, would leave it nothing.
    Regressors others;
    for (const Regressors& term : terms) {
      if (!model.spans(term, terms[f])) others = both_regressors(others, term);
    }
    const auto without = model.explained_by(others), with = model.explained_by(both_regressors(others, terms[f]));
    if (with.rank == without.rank) continue;
    const double by_chance = static_cast<double>(with.rank - without.rank) * noise;
    shares.of_factors[f] = std::max((with.squares - without.squares - by_chance) / total, 0.0);
    shares.shared -= shares.of_factors[f];
  }
  shares.shared = std::max(shares.shared, 0.0);
  return shares;
}

}  // namespace datafs::detail

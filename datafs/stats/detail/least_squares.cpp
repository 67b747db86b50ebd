#include "datafs/stats/detail/least_squares.hpp"

#include <fmt/ranges.h>

#include <Eigen/SVD>
#include <optional>
#include <unsupported/Eigen/LevenbergMarquardt>

#include "datafs/base/error.hpp"

namespace datafs::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Directions in which the model changes less than this, against the one in which it changes most, are rounding.
constexpr double least_singular_value = 1e-12;

template <class Matrix>
std::span<double> span_of(Matrix& matrix) {
  return {matrix.data(), static_cast<std::size_t>(matrix.size())};
}

class Residuals : public Eigen::DenseFunctor<double> {
 public:
  explicit Residuals(const LeastSquaresProblem& problem)
      : DenseFunctor(static_cast<int>(problem.start.size()), static_cast<int>(problem.rows)), problem_(problem) {}

  // A step to where the model has no value must look like a very bad one, so that the next is shorter.
  int operator()(VectorXd parameters, VectorXd& residuals) const {
    constexpr double very_bad = 1e140;
    problem_.at(span_of(parameters), span_of(residuals), {});
    if (!(residuals.array().abs() < very_bad).all()) residuals.setConstant(very_bad);
    return 0;
  }
  int df(VectorXd parameters, MatrixXd& slopes) const {
    VectorXd residuals(values());
    problem_.at(span_of(parameters), span_of(residuals), span_of(slopes));
    return slopes.allFinite() ? 0 : -1;
  }

 private:
  const LeastSquaresProblem& problem_;
};

// The problem as a linear one about some parameters, each scaled so that it moves the model equally.
class Linearised {
 public:
  Linearised(const LeastSquaresProblem& problem, VectorXd at)
      : problem_(&problem), parameters_(std::move(at)), residuals_(problem.rows) {
    MatrixXd slopes(problem.rows, parameters_.size());
    problem.at(span_of(parameters_), span_of(residuals_), span_of(slopes));
    is_finite_ = residuals_.allFinite() && slopes.allFinite() && parameters_.allFinite();
    if (!is_finite_) return;
    lengths_ = slopes.colwise().stableNorm().transpose().unaryExpr([](double x) { return x > 0 ? x : 1; });
    const Eigen::HouseholderQR<MatrixXd> qr(slopes.array().rowwise() / lengths_.transpose().array());
    const Eigen::Index count = parameters_.size();
    svd_.compute(qr.matrixQR().topRows(count).triangularView<Eigen::Upper>(),
                 Eigen::ComputeFullU | Eigen::ComputeFullV);
    explained_ = svd_.matrixU().transpose() * (qr.householderQ().transpose() * residuals_).head(count);
  }

  double sum_of_squares() const { return is_finite_ ? residuals_.squaredNorm() : HUGE_VAL; }
  bool tells_apart() const {
    return is_finite_ && svd_.singularValues().minCoeff() > least_singular_value * svd_.singularValues().maxCoeff();
  }
  /// Whether a step to the linear problem's minimum is small against the errors of the parameters, or is rounding.
  bool is_minimum() const {
    constexpr double share_of_error = 1e-4, rounding = 1e-13;
    if (!tells_apart()) return false;
    const double scatter = residuals_.norm() / std::sqrt(static_cast<double>(residuals_.size()));
    const double size = std::max(problem_->size_of_data, parameters_.cwiseProduct(lengths_).norm());
    return explained_.norm() <= share_of_error * scatter + rounding * size;
  }
  /// The sum of squares cannot show the last digits of a minimum, but the slopes can.
  Linearised polished() const {
    if (!tells_apart()) return *this;
    const Linearised next(*problem_, parameters_ - root_of_covariance() * explained_);
    const bool is_better = next.is_minimum() && next.explained_.norm() < 0.9 * explained_.norm();
    return is_better && next.sum_of_squares() <= sum_of_squares() * (1 + 1e-6) ? next.polished() : *this;
  }

  LeastSquares result() const {
    const MatrixXd root = root_of_covariance().transpose();
    return {{parameters_.begin(), parameters_.end()}, sum_of_squares(), {root.data(), root.data() + root.size()}};
  }

  [[noreturn]] void explain() const {
    std::vector<std::string> values;
    std::vector<std::string> tied;
    for (Eigen::Index i = 0; i < parameters_.size(); ++i) {
      const std::string& name = problem_->names[static_cast<std::size_t>(i)];
      values.push_back(fmt::format("{} = {:.6g}", name, parameters_[i]));
      if (is_finite_ && !tells_apart() && is_tied(i)) tied.push_back(name);
    }
    const std::string where = fmt::format("{}", fmt::join(values, ", "));
    if (tied.size() > 1) {
      fail(std::errc::argument_out_of_domain,
           "it cannot tell {} apart at {}; use fewer parameters, or start nearer by FitOptions::start",
           fmt::join(tied, ", "), where);
    }
    if (tied.size() == 1) {
      fail(std::errc::argument_out_of_domain,
           "{} has no effect at {}; leave it out, or start nearer by FitOptions::start", tied.front(), where);
    }
    fail(std::errc::argument_out_of_domain,
         "it does not converge, and has come to {}; start nearer by FitOptions::start", where);
  }

 private:
  MatrixXd root_of_covariance() const {
    return lengths_.cwiseInverse().asDiagonal() * svd_.matrixV() * svd_.singularValues().cwiseInverse().asDiagonal();
  }
  bool is_tied(Eigen::Index parameter) const {
    const auto is_flat = svd_.singularValues().array() <= least_singular_value * svd_.singularValues().maxCoeff();
    return (is_flat && svd_.matrixV().row(parameter).transpose().array().abs() > 0.01).any();
  }

  const LeastSquaresProblem* problem_;
  VectorXd parameters_, residuals_, lengths_;
  bool is_finite_ = false;
  Eigen::JacobiSVD<MatrixXd, Eigen::NoQRPreconditioner> svd_;
  VectorXd explained_;  // the part of the residuals that a change of the parameters would take away
};

VectorXd descend(const LeastSquaresProblem& problem, VectorXd parameters, double first_step) {
  constexpr Eigen::Index most_evaluations = 3000;
  constexpr double tolerance = 1e-14;
  Residuals residuals(problem);
  Eigen::LevenbergMarquardt<Residuals> method(residuals);
  method.setFactor(first_step);
  method.setMaxfev(most_evaluations);
  method.setFtol(tolerance);
  method.setXtol(tolerance);
  method.minimize(parameters);
  return parameters;
}

}  // namespace

// A long first step can land on a plain where the model no longer changes, and a short one in a valley that leads away.
LeastSquares least_squares(const LeastSquaresProblem& problem) {
  const VectorXd start = Eigen::Map<const VectorXd>(problem.start.data(), std::ssize(problem.start));
  std::optional<Linearised> best;
  for (const double first_step : {100.0, 1.0, 0.01}) {
    Linearised end = Linearised(problem, descend(problem, start, first_step)).polished();
    if (!best || end.sum_of_squares() < best->sum_of_squares() * (1 + (end.is_minimum() ? 1e-6 : 0)))
      best = std::move(end);
    if (best->is_minimum()) return best->result();
  }
  best->explain();
}

}  // namespace datafs::detail

#include "datafs/stats/detail/least_squares.hpp"

#include <fmt/ranges.h>

#include <Eigen/SVD>
#include <optional>
#include <unsupported/Eigen/LevenbergMarquardt>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/error.hpp"
#include "datafs/stats/detail/parallel.hpp"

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

// The R of a QR decomposition, which it makes in place.
MatrixXd triangle_of(MatrixXd& matrix) {
  const Eigen::HouseholderQR<Eigen::Ref<MatrixXd>> qr(matrix);
  MatrixXd triangle = MatrixXd::Zero(matrix.cols(), matrix.cols());
  const Eigen::Index rows = std::min(matrix.rows(), matrix.cols());
  triangle.topRows(rows) = matrix.topRows(rows).triangularView<Eigen::Upper>();
  return triangle;
}

// The slopes and the residuals, turned so that they need only one row more than there are parameters. That keeps all
// lengths and angles, and so the linear problem. Each part stays in the cache.
MatrixXd condensed(const LeastSquaresProblem& problem, const VectorXd& parameters) {
  constexpr std::size_t usual_part = 2048;
  const std::size_t part = problem.comes_in_parts ? usual_part : problem.rows;
  const std::size_t parts = (problem.rows + part - 1) / part;
  const Eigen::Index width = parameters.size() + 1;
  MatrixXd triangles(static_cast<Eigen::Index>(parts) * width, width);
  parallel_for(parts, [&](std::size_t i) {
    const DefaultFloats floats;
    MatrixXd columns(std::min(part, problem.rows - i * part), width);
    problem.at({parameters.data(), problem.start.size()}, i * part, span_of(columns));
    triangles.middleRows(static_cast<Eigen::Index>(i) * width, width) = triangle_of(columns);
  });
  return parts == 1 ? triangles : triangle_of(triangles);
}

// What Eigen's method asks for. It wants the slopes only where it has last asked for the residuals.
class Residuals : public Eigen::DenseFunctor<double> {
 public:
  explicit Residuals(const LeastSquaresProblem& problem)
      : DenseFunctor(static_cast<int>(problem.start.size()), static_cast<int>(problem.start.size()) + 1),
        problem_(problem) {}

  // A step to where the model has no value must look like a very bad one, so that the next is shorter.
  int operator()(const VectorXd& parameters, VectorXd& residuals) {
    constexpr double very_bad = 1e140;
    residuals = at(parameters).rightCols(1);
    if (!last_.allFinite() || residuals.norm() > very_bad) residuals.setConstant(very_bad);
    return 0;
  }
  int df(const VectorXd& parameters, MatrixXd& slopes) {
    slopes = at(parameters).leftCols(inputs());
    return slopes.allFinite() ? 0 : -1;
  }
  const MatrixXd& at(const VectorXd& parameters) {
    if (last_.size() == 0 || parameters != last_parameters_) last_ = condensed(problem_, parameters);
    last_parameters_ = parameters;
    return last_;
  }

 private:
  const LeastSquaresProblem& problem_;
  VectorXd last_parameters_;
  MatrixXd last_;
};

// The problem as a linear one about some parameters, each scaled so that it moves the model equally.
class Linearised {
 public:
  Linearised(const LeastSquaresProblem& problem, VectorXd at, const MatrixXd& condensed)
      : problem_(&problem),
        parameters_(std::move(at)),
        residuals_(condensed.rightCols(1)),
        is_finite_(condensed.allFinite() && parameters_.allFinite()) {
    if (!is_finite_) return;
    const MatrixXd slopes = condensed.topLeftCorner(parameters_.size(), parameters_.size());
    lengths_ = slopes.colwise().norm().transpose().unaryExpr([](double x) { return x > 0 ? x : 1; });
    svd_.compute(slopes.array().rowwise() / lengths_.transpose().array(), Eigen::ComputeFullU | Eigen::ComputeFullV);
    explained_ = svd_.matrixU().transpose() * residuals_.head(parameters_.size());
  }

  const VectorXd& parameters() const { return parameters_; }
  double sum_of_squares() const { return is_finite_ ? residuals_.squaredNorm() : HUGE_VAL; }
  bool tells_apart() const {
    return is_finite_ && svd_.singularValues().minCoeff() > least_singular_value * svd_.singularValues().maxCoeff();
  }
  /// Whether a step to the linear problem's minimum is small against the errors of the parameters, or is rounding.
  bool is_minimum() const {
    constexpr double share_of_error = 1e-4, rounding = 1e-13;
    if (!tells_apart()) return false;
    const double scatter = residuals_.norm() / std::sqrt(static_cast<double>(problem_->rows));
    const double size = std::max(problem_->size_of_data, parameters_.cwiseProduct(lengths_).norm());
    return explained_.norm() <= share_of_error * scatter + rounding * size;
  }
  /// The sum of squares cannot show the last digits of a minimum, but the slopes can.
  Linearised polished() const {
    constexpr double last_digits = 1e-10;
    if (!tells_apart()) return *this;
    const VectorXd step = root_of_covariance() * explained_;
    if ((step.array().abs() <= last_digits * parameters_.array().abs()).all() && is_minimum()) return *this;
    const Linearised next(*problem_, parameters_ - step, condensed(*problem_, parameters_ - step));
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
  bool is_finite_;
  Eigen::JacobiSVD<MatrixXd, Eigen::NoQRPreconditioner> svd_;
  VectorXd explained_;  // the part of the residuals that a change of the parameters would take away
};

VectorXd vector_of(const std::vector<double>& numbers) {
  return Eigen::Map<const VectorXd>(numbers.data(), std::ssize(numbers));
}

Linearised descend(const LeastSquaresProblem& problem, VectorXd parameters, double first_step,
                   Eigen::Index most_evaluations = 3000) {
  constexpr double tolerance = 1e-14;
  Residuals residuals(problem);
  Eigen::LevenbergMarquardt<Residuals> method(residuals);
  method.setFactor(first_step);
  method.setMaxfev(most_evaluations);
  method.setFtol(tolerance);
  method.setXtol(tolerance);
  for (auto status = method.minimizeInit(parameters);; status = method.minimizeOneStep(parameters)) {
    Linearised here(problem, parameters, residuals.at(parameters));
    const bool goes_on =
        status == Eigen::LevenbergMarquardtSpace::NotStarted || status == Eigen::LevenbergMarquardtSpace::Running;
    if (!goes_on || here.is_minimum()) return here;
  }
}

bool is_linear(const LeastSquaresProblem& problem) {
  const VectorXd start = vector_of(problem.start);
  const auto slopes_at = [&](const VectorXd& at) -> MatrixXd { return condensed(problem, at).leftCols(at.size()); };
  constexpr double rounding = 1e-10;
  const MatrixXd slopes = slopes_at(start), change = slopes_at(1.37 * start.array() + 0.11) - slopes;
  return (change.colwise().norm().array() < rounding * slopes.colwise().norm().array()).all();
}

// Of places that fit alike, as a width and its negative or a frequency and its alias do, people mean the plainest.
bool is_better_start(const Linearised& one, const Linearised& other) {
  constexpr double alike = 1e-6;
  const double ratio = one.sum_of_squares() / other.sum_of_squares();
  if (std::abs(ratio - 1) > alike) return ratio < 1;
  const auto oddness = [](const VectorXd& at) { return std::pair((at.array() < 0).count(), at.lpNorm<1>()); };
  return oddness(one.parameters()) < oddness(other.parameters());
}

}  // namespace

// A long first step can land on a plain where the model no longer changes, and a short one in a valley that leads away.
LeastSquares least_squares(const LeastSquaresProblem& problem) {
  const VectorXd start = vector_of(problem.start);
  std::optional<Linearised> best;
  for (const double first_step : {100.0, 1.0, 0.01}) {
    Linearised end = descend(problem, start, first_step).polished();
    if (!best || end.sum_of_squares() < best->sum_of_squares() * (1 + (end.is_minimum() ? 1e-6 : 0)))
      best = std::move(end);
    if (best->is_minimum()) return best->result();
  }
  best->explain();
}

std::optional<std::vector<double>> best_start(const LeastSquaresProblem& problem,
                                              const std::vector<std::vector<double>>& starts) {
  constexpr Eigen::Index few_evaluations = 25;
  if (is_linear(problem)) return std::nullopt;
  std::optional<Linearised> best;
  for (const std::vector<double>& start : starts) {
    Linearised end = descend(problem, vector_of(start), 1, few_evaluations);
    if (end.tells_apart() && (!best || is_better_start(end, *best))) best = std::move(end);
  }
  if (!best) return std::nullopt;
  return std::vector(best->parameters().begin(), best->parameters().end());
}

}  // namespace datafs::detail

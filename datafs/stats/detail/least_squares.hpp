// Nonlinear least squares, on Eigen's Levenberg-Marquardt.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace datafs::detail {

struct LeastSquaresProblem {
  std::size_t rows = 0;
  /// Of the parameters, for errors.
  std::vector<std::string> names;
  std::vector<double> start;
  /// The length of the vector that the residuals are measured from, which says what is only rounding.
  double size_of_data = 0;
  /// Whether `at` can give some rows without the others, on any thread.
  bool comes_in_parts = false;
  /// For the rows from `first` on, gives the residuals' derivatives by each parameter in turn, and then the residuals.
  std::function<void(std::span<const double> parameters, std::size_t first, std::span<double> columns)> at;
};

struct LeastSquares {
  std::vector<double> parameters;
  double sum_of_squares = 0;
  /// A square matrix R, row by row, such that R × Rᵀ is the covariance for residuals of variance 1.
  std::vector<double> root_of_covariance;
};

/// Throws if it finds no minimum, or one at which the parameters cannot be told apart.
LeastSquares least_squares(const LeastSquaresProblem& problem);
/// The best place that a few steps from any of `starts` lead to. Nothing if the problem is linear, and so has only one
/// minimum.
std::optional<std::vector<double>> best_start(const LeastSquaresProblem& problem,
                                              const std::vector<std::vector<double>>& starts);

}  // namespace datafs::detail

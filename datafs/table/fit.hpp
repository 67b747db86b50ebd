// Nonlinear least squares of an expression. docs/papers.md has the rules.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs {

struct FitOptions {
  /// Such as `chi = a*L^g`. The names on the right that are no columns are the parameters.
  std::string model;
  /// Where the parameters start, in the order of the result. Any other starts at 1, and if that fits badly, at
  /// sizes that the data suggest.
  std::vector<std::pair<std::string, double>> start;
  /// A fit for each group.
  std::vector<std::string> by;
  /// An expression for the error of the left side, or "none". By default it follows from the errors of its columns.
  std::string error;
  /// Told of residuals that cast doubt on the model or on its errors.
  std::function<void(const std::string&)> warn;
};

/// A row for each group, with its keys, each parameter `a` with its error `a/err`, `chi2` and `dof`. Where the rows
/// have no errors, those of the parameters are scaled by the residuals. Throws `std::errc::argument_out_of_domain` if a
/// fit does not converge, or cannot tell its parameters apart.
Table fit(const Table& table, const FitOptions& options);

}  // namespace datafs

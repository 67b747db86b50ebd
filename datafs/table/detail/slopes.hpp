// The exact derivatives of an expression, by the chain rule over its steps.
#pragma once

#include <map>

#include "datafs/table/detail/scope.hpp"

namespace datafs::detail {

/// A single number stands for all rows.
inline double in_row(std::span<const double> numbers, std::size_t row) {
  return numbers[numbers.size() == 1 ? 0 : row];
}

/// An expression over some rows, in which some names are variables.
class Differentiable {
 public:
  struct Result {
    /// One number for each row, or one for all.
    View<double> values;
    /// By each variable that it depends on, as `values`.
    std::map<std::size_t, std::vector<double>> slopes;
  };

  /// It evaluates now what depends on no variable. The formula must outlive it.
  Differentiable(const Formula& formula, Scope scope, const std::vector<std::string>& variables);
  /// Each variable is a scalar, or a column on which each row depends only by its own number.
  Result at(std::span<const Array> variables, bool with_slopes, std::optional<RowRange> rows = {}) const;
  /// Whether `at` can give some rows without the others.
  bool comes_in_parts() const;

 private:
  using Slopes = std::map<std::size_t, std::vector<double>>;
  Array value_of(std::size_t step, const std::vector<Array>& values) const;
  Slopes slopes_of(std::size_t step, const std::vector<Array>& values, const std::vector<Slopes>& slopes) const;
  Slopes slopes_by_differences(std::size_t step, std::vector<Array> values, const Slopes& of_argument) const;

  const Formula& formula_;
  Scope scope_;
  std::vector<std::size_t> varying_;                // the steps that depend on a variable, in order
  std::map<std::size_t, std::size_t> variable_at_;  // by step
  std::vector<Array> fixed_;                        // by step, those of the others that they use
};

}  // namespace datafs::detail

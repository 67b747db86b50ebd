// What a fit's model says about a table, and fitting it to some rows.
#pragma once

#include "datafs/stats/detail/least_squares.hpp"
#include "datafs/table/detail/scope.hpp"
#include "datafs/table/fit.hpp"

namespace datafs::detail {

class FitModel {
 public:
  /// Only the names and roles of `table` count. Throws if the model does not parse, or has no parameter.
  FitModel(const Table& table, const FitOptions& options);

  const std::vector<std::string>& parameters() const { return parameters_; }
  /// The columns on the right side.
  std::vector<std::string> inputs() const;
  /// The column that the left side is; empty if that is an expression.
  std::string output() const;
  /// All the columns that `fit` reads.
  std::vector<std::string> columns() const;

  struct Fit {
    double error_of(std::size_t parameter) const;

    LeastSquares found;  // whose covariance is that of the parameters
    std::size_t dof = 0;
    bool has_errors = false;
  };
  /// It leaves out the rows that have a gap.
  Fit fit(const Table& rows) const;
  /// The right side at other rows, and how sure that is.
  std::pair<std::vector<double>, std::vector<double>> predict(const Fit& fit, const Table& rows) const;

 private:
  std::string column_named(const std::string& name) const;
  std::vector<std::string> columns_in(const Formula& formula) const;
  Scope scope_for(const Table& rows) const;
  Table complete_rows(const Table& rows) const;
  /// Empty if the rows have none.
  std::vector<double> errors_in(const Table& rows) const;

  Table outline_;
  Formula left_, right_;
  std::optional<Formula> error_;
  std::vector<std::string> parameters_;
  std::vector<double> start_;
  std::vector<std::pair<std::string, std::string>> errors_of_columns_;  // by their names on the left
};

}  // namespace datafs::detail

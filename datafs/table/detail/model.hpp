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
  /// The columns on the left side.
  std::vector<std::string> outputs() const { return columns_in(left_); }
  /// That which holds the errors of `output`; empty if there is none.
  std::string error_column() const { return errors_of_columns_.empty() ? "" : errors_of_columns_.front().second; }
  /// What the rows are, if that makes them correlated: the steps of an index, or the lags of `query_acf`.
  enum class Rows { independent, steps, lags };
  Rows kind_of_rows() const { return kind_of_rows_; }
  /// All the columns that `fit` reads.
  std::vector<std::string> columns() const;

  struct Fit {
    double error_of(std::size_t parameter) const;

    LeastSquares found;  // whose covariance is that of the parameters
    std::size_t dof = 0;
    bool has_errors = false;
    /// Whether neighbouring rows miss the model alike, and whether the errors allow for that.
    bool is_correlated = false, is_widened = false;
  };
  /// It leaves out the rows that have a gap. If they are lags, or steps without errors of their own, the errors of
  /// the parameters allow for their correlation.
  Fit fit(const Table& rows, Rows kind) const;
  /// The right side at other rows, and how sure that is.
  std::pair<std::vector<double>, std::vector<double>> predict(const Fit& fit, const Table& rows) const;

 private:
  class Data;

  std::string column_named(const std::string& name) const;
  std::vector<std::string> columns_in(const Formula& formula) const;
  Scope scope_for(const Table& rows) const;
  Table complete_rows(const Table& rows) const;
  /// Empty if the rows have none.
  std::vector<double> errors_in(const Table& rows) const;
  bool is_acf(const Table& rows) const;
  void find_errors_of_columns(const Schema& schema);
  std::optional<LeastSquares> from_another_start(const Data& data) const;
  LeastSquares best_minimum(const Data& data) const;
  std::string hint_on_names() const;

  Table outline_;
  Formula left_, right_;
  std::optional<Formula> error_;
  std::vector<std::string> parameters_;
  std::vector<double> start_;
  std::size_t starts_given_ = 0;
  Rows kind_of_rows_ = Rows::independent;
  std::vector<std::pair<std::string, std::string>> errors_of_columns_;  // by their names on the left
};

}  // namespace datafs::detail

#include "datafs/table/detail/model.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/model/detail/names.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/slopes.hpp"

namespace datafs::detail {
namespace {

// The first `=` that is no part of a comparison or of a name.
std::size_t find_equals_sign(std::string_view model) {
  bool is_quoted = false;
  for (std::size_t at = 1; at + 1 < model.size(); ++at) {
    if (model[at - 1] == '`') is_quoted = !is_quoted;
    const bool compares =
        model[at + 1] == '=' || std::string_view("<>!=").find(model[at - 1]) != std::string_view::npos;
    if (model[at] == '=' && !is_quoted && !compares) return at;
  }
  fail(Errc::malformed, "FitOptions::model takes an equation, such as 'y = a*x + b'");
}

// `sd` is how far the rows spread, and not how sure their mean is.
std::string best_error_of(const Schema& schema, const std::string& column) {
  std::string best;
  std::ptrdiff_t best_place = 0;
  const std::array<std::string_view, 4> order = {"sd", "sem", "mcse", "err"};
  for (const Field& field : schema.fields) {
    const std::ptrdiff_t place = std::ranges::find(order, last_name_of_column(field.name)) - order.begin();
    if (field.role == Role::error && field.of == column && place > best_place)
      std::tie(best, best_place) = std::pair(field.name, place);
  }
  return best;
}

std::vector<Array> as_scalars(std::span<const double> numbers) { return {numbers.begin(), numbers.end()}; }

std::vector<double> in_each_row(const View<double>& numbers, std::size_t rows) {
  return numbers.size() == rows ? std::vector(numbers.begin(), numbers.end()) : std::vector(rows, numbers.front());
}

std::string row_text(const Table& rows, const std::vector<std::string>& columns, std::size_t row) {
  return columns.empty() ? "a row" : fmt::format("the row with {}", keys_text(rows, columns, row));
}

bool may_have_gaps(const Array& column) {
  if (column.dtype() != DType::float64) return is_float(column.dtype()) || column.has_missing_rows();
  return std::ranges::any_of(column.numbers<double>(), is_gap<double>);
}

double length_of(std::span<const double> vector) {
  return std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
}

}  // namespace

FitModel::FitModel(const Table& table, const FitOptions& options) : outline_(table.slice(0, 0)) {
  for (const auto& [name, value] : options.start) {
    if (is_among(parameters_, name)) fail(std::errc::invalid_argument, "FitOptions::start has '{}' twice", name);
    parameters_.push_back(name);
    start_.push_back(value);
  }
  const std::vector<std::string> names = table.names();
  // So that `a/x` divides a parameter, and `chi/mean` does not.
  const auto is_whole_name = [&](const std::string& name) {
    const auto is_below = [&](const std::string& column) { return column.starts_with(name + '/'); };
    const bool is_number = is_among(Names{"pi", "inf", "nan", "NaN", "true", "false"}, name);
    return is_among(parameters_, name) ||
           (std::ranges::none_of(names, is_below) && (!is_number || table.contains(name)));
  };
  const auto parse = [&](std::string_view text) {
    return parse_formula(text, [&](const std::string& name) { return table.contains(name) || is_whole_name(name); });
  };
  const std::size_t equals = find_equals_sign(options.model);
  left_ = parse(std::string_view(options.model).substr(0, equals));
  right_ = parse(std::string_view(options.model).substr(equals + 1));
  const std::vector<std::string> on_the_right = right_.columns(right_.last());
  for (const std::string& name : parameters_) {
    if (!is_among(on_the_right, name))
      fail(std::errc::invalid_argument, "FitOptions::start has '{}', which is not on the model's right side", name);
  }
  for (const std::string& name : on_the_right) {
    if (!table.contains(column_named(name)) && name.find('/') == std::string::npos)
      parameters_ = union_of(parameters_, {name});
  }
  start_.resize(parameters_.size(), 1);
  if (parameters_.empty())
    fail(std::errc::invalid_argument, "the model has no parameter: each of its names is a column");
  if (!options.error.empty() && options.error != "none") error_ = parse(options.error);
  for (const std::string& name : left_.columns(left_.last())) {
    if (is_among(parameters_, name))
      fail(std::errc::invalid_argument, "the parameter '{}' is on the model's left side", name);
    const std::string error = options.error.empty() ? best_error_of(table.schema(), column_named(name)) : "";
    if (!error.empty()) errors_of_columns_.emplace_back(name, error);
  }
  for (const std::string& name : columns()) static_cast<void>(table.position(name));
}

std::string FitModel::column_named(const std::string& name) const {
  return !outline_.contains(name) && outline_.contains(name + "/mean") ? name + "/mean" : name;
}

std::vector<std::string> FitModel::columns_in(const Formula& formula) const {
  std::vector<std::string> names;
  for (const std::string& name : formula.columns(formula.last())) {
    if (!is_among(parameters_, name)) names.push_back(column_named(name));
  }
  return names;
}

std::vector<std::string> FitModel::inputs() const { return columns_in(right_); }

std::string FitModel::output() const {
  return left_.steps.back().kind == FormulaStep::Kind::column ? column_named(left_.steps.back().name) : "";
}

std::vector<std::string> FitModel::columns() const {
  std::vector<std::string> names = union_of(inputs(), columns_in(left_));
  if (error_) names = union_of(names, columns_in(*error_));
  for (const auto& [name, error] : errors_of_columns_) names = union_of(names, {error});
  return names;
}

Scope FitModel::scope_for(const Table& rows) const {
  return {[this, &rows](const std::string& name) { return rows.column(column_named(name)); }, run_columns(rows)};
}

Table FitModel::complete_rows(const Table& rows) const {
  std::vector<Array> used;
  for (const std::string& name : union_of(inputs(), columns_in(left_))) {
    if (count_failed(used.emplace_back(rows.column(name))) == 0) continue;
    fail(std::errc::argument_out_of_domain,
         "'{0}' has failed in some row; Query::where 'not isnan({0})' leaves that out", name);
  }
  std::erase_if(used, [](const Array& column) { return !may_have_gaps(column); });
  if (used.empty()) return rows;
  return rows.filter([&](std::size_t row) {
    return std::ranges::none_of(used, [&](const Array& column) { return column.is_missing(row); });
  });
}

// The errors of the columns on the left pass through it as those of independent numbers.
std::vector<double> FitModel::errors_in(const Table& rows) const {
  if (error_) return in_each_row(Differentiable(*error_, scope_for(rows), {}).at({}, false).values, rows.rows());
  std::vector<std::string> names;
  std::vector<Array> values;
  std::vector<View<double>> errors;
  for (const auto& [name, error] : errors_of_columns_) {
    if (std::ranges::all_of(rows.column<double>(error), is_gap<double>)) continue;  // as of means of one run each
    names.push_back(name);
    values.push_back(rows.column<double>(column_named(name)));
    errors.push_back(rows.column<double>(error));
  }
  if (names.empty()) return {};
  std::vector<double> total(rows.rows());
  for (const auto& [variable, slope] : Differentiable(left_, scope_for(rows), names).at(values, true).slopes) {
    for (std::size_t row = 0; row < total.size(); ++row)
      total[row] = std::hypot(total[row], in_row(slope, row) * errors[variable][row]);
  }
  return total;
}

FitModel::Fit FitModel::fit(const Table& all_rows) const {
  const Table rows = complete_rows(all_rows).loaded();
  const std::size_t count = rows.rows();
  if (count < parameters_.size())
    fail(std::errc::argument_out_of_domain, "it has {} parameters, and only {} row{} with values", parameters_.size(),
         count, count == 1 ? "" : "s");
  const Differentiable right(right_, scope_for(rows), parameters_);
  std::vector<double> y = in_each_row(Differentiable(left_, scope_for(rows), {}).at({}, false).values, count);
  const std::vector<double> at_start = in_each_row(right.at(as_scalars(start_), false).values, count);
  std::vector<double> errors = errors_in(rows);
  const bool has_errors = !errors.empty();
  errors.resize(count, 1);
  std::vector<double> weights(count);
  for (std::size_t row = 0; row < count; ++row) {
    const auto refuse = [&](std::string_view what, double value, std::string_view advice) {
      fail(std::errc::argument_out_of_domain, "{} is {} in {}; {}", what, value, row_text(rows, inputs(), row), advice);
    };
    if (!is_finite(y[row])) refuse("the left side", y[row], "Query::where can leave that out");
    if (!(errors[row] > 0) || !is_finite(errors[row]))
      refuse("the error", errors[row],
             "Query::where can leave that out, and FitOptions::error 'none' weighs all rows alike");
    if (!is_finite(at_start[row]))
      refuse("at its start, the model", at_start[row], "start elsewhere by FitOptions::start");
    weights[row] = 1 / errors[row];
    y[row] *= weights[row];
  }
  const std::vector<double> no_slope = {0};

  const auto residuals_at = [&](std::span<const double> at, std::size_t first, std::span<double> columns) {
    const std::size_t size = columns.size() / (at.size() + 1);
    const Differentiable::Result model = right.at(as_scalars(at), true, RowRange{first, first + size});
    const auto put = [&](std::size_t column, std::span<const double> numbers) {
      for (std::size_t row = 0; row < size; ++row)
        columns[column * size + row] = in_row(numbers, row) * weights[first + row];
    };
    for (std::size_t i = 0; i < at.size(); ++i) put(i, model.slopes.contains(i) ? model.slopes.at(i) : no_slope);
    put(at.size(), model.values);
    for (std::size_t row = 0; row < size; ++row) columns[at.size() * size + row] -= y[first + row];
  };
  Fit fit{least_squares({count, parameters_, start_, length_of(y), right.comes_in_parts(), residuals_at}),
          count - parameters_.size(), has_errors};
  const double scatter = fit.dof == 0 ? NAN : std::sqrt(fit.found.sum_of_squares / static_cast<double>(fit.dof));
  for (double& element : fit.found.root_of_covariance) element *= has_errors ? 1 : scatter;
  return fit;
}

double FitModel::Fit::error_of(std::size_t parameter) const {
  const std::size_t count = found.parameters.size();
  return length_of(std::span(found.root_of_covariance).subspan(parameter * count, count));
}

std::pair<std::vector<double>, std::vector<double>> FitModel::predict(const Fit& fit, const Table& rows) const {
  const std::size_t count = parameters_.size();
  const Differentiable::Result model =
      Differentiable(right_, scope_for(rows), parameters_).at(as_scalars(fit.found.parameters), true);
  std::vector<double> errors;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    std::vector<double> along(count);
    for (const auto& [parameter, slope] : model.slopes) {
      for (std::size_t k = 0; k < count; ++k)
        along[k] += in_row(slope, row) * fit.found.root_of_covariance[parameter * count + k];
    }
    errors.push_back(length_of(along));
  }
  return {in_each_row(model.values, rows.rows()), std::move(errors)};
}

}  // namespace datafs::detail

#include "datafs/table/detail/model.hpp"

#include <strings.h>

#include <algorithm>
#include <numeric>

#include "datafs/model/detail/names.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/stats/detail/series.hpp"
#include "datafs/table/detail/acf_noise.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/error_column.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/slopes.hpp"
#include "datafs/table/detail/starts.hpp"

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

// A name such as `E/L` that is no column divides `E/mean`. This puts a blank before the first such slash.
std::optional<std::string> with_mean_divided(const Formula& formula, const Table& table) {
  const auto stands_for_mean = [&](const std::string& name) { return table.contains(name + "/mean"); };
  const auto goes_on_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c >= 0x80; };
  std::string text = formula.text;
  for (const std::string& name : formula.columns(formula.last())) {
    if (table.contains(name) || stands_for_mean(name)) continue;
    std::string stat(directory_of_column(name));
    while (!stat.empty() && !stands_for_mean(stat)) stat = std::string(directory_of_column(stat));
    for (std::size_t at = text.find(name); !stat.empty() && at != std::string::npos; at = text.find(name, at + 1)) {
      const char next = text[at + name.size()];
      if (!goes_on_name(next) && next != '`') return text.insert(at + stat.size(), " ");
    }
  }
  return std::nullopt;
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

// By more than chance gives once in 30,000 times, and by enough to matter.
bool are_correlated(std::span<const double> residuals) {
  constexpr double least = 0.2, sigmas = 4;
  const double length = length_of(residuals);
  const double products = std::inner_product(residuals.begin() + 1, residuals.end(), residuals.begin(), 0.0);
  return products > length * length * std::max(least, sigmas / std::sqrt(static_cast<double>(residuals.size())));
}

// Cholesky's, of a square matrix row by row.
std::vector<double> root_of_matrix(const std::vector<double>& matrix, std::size_t size) {
  std::vector<double> root(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const double* row = &root[i * size];
      const double rest = matrix[i * size + j] - std::inner_product(row, row + j, &root[j * size], 0.0);
      const double pivot = root[j * size + j];
      if (i == j) root[i * size + j] = std::sqrt(std::max(rest, 0.0));
      if (i != j && pivot > 0) root[i * size + j] = rest / pivot;
    }
  }
  return root;
}

}  // namespace

// Some rows, with the left side and its weights.
class FitModel::Data {
 public:
  Data(const FitModel& model, Table complete)
      : rows(std::move(complete)),
        y(in_each_row(Differentiable(model.left_, model.scope_for(rows), {}).at({}, false).values, rows.rows())),
        model_(model),
        right_(model.right_, model.scope_for(rows), model.parameters_),
        weights_(model.errors_in(rows)),
        has_errors_(!weights_.empty()) {
    weights_.resize(y.size(), 1);
    double squares = 0;
    for (std::size_t row = 0; row < y.size(); ++row) {
      if (!is_finite(y[row])) refuse(row, "the left side", y[row], "Query::where can leave that out");
      if (!(weights_[row] > 0) || !is_finite(weights_[row]))
        refuse(row, "the error", weights_[row],
               "Query::where can leave that out, and FitOptions::error 'none' weighs all rows alike");
      weights_[row] = 1 / weights_[row];
      squares += std::pow(y[row] * weights_[row], 2);
    }
    size_ = std::sqrt(squares);
  }
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  ~Data() = default;

  bool has_errors() const { return has_errors_; }

  LeastSquaresProblem problem(std::vector<double> start) const {
    return {y.size(),
            model_.parameters_,
            std::move(start),
            size_,
            right_.comes_in_parts(),
            [this](std::span<const double> at, std::size_t first, std::span<double> out) { fill(at, first, out); }};
  }

  LeastSquares minimum_from(const std::vector<double>& start) const {
    const std::vector<double> at_start = values_at(start);
    for (std::size_t row = 0; row < y.size(); ++row) {
      if (!is_finite(at_start[row]))
        refuse(row, "at its start, the model", at_start[row], "start elsewhere by FitOptions::start");
    }
    return least_squares(problem(start));
  }

  bool has_correlated_residuals(const LeastSquares& found) const {
    constexpr double rounding = 1e-12;
    if (std::sqrt(found.sum_of_squares) <= rounding * size_) return false;
    std::vector<double> residuals = values_at(found.parameters);
    for (std::size_t row = 0; row < y.size(); ++row) residuals[row] = (residuals[row] - y[row]) * weights_[row];
    return are_correlated(residuals);
  }

  /// Whether it leaves over half of what a constant would leave.
  bool explains_little(const LeastSquares& found) const {
    double sum = 0, total = 0, spread = 0;
    for (std::size_t row = 0; row < y.size(); ++row) {
      sum += y[row] * weights_[row] * weights_[row];
      total += weights_[row] * weights_[row];
    }
    for (std::size_t row = 0; row < y.size(); ++row) spread += std::pow((y[row] - sum / total) * weights_[row], 2);
    return found.sum_of_squares > spread / 2;
  }

  /// Each row pulls at each parameter, which so is the mean of a series. Its error grows with that series' `tau`.
  void widen_errors(LeastSquares& found) const {
    const std::size_t count = found.parameters.size(), size = y.size();
    std::vector<double> columns((count + 1) * size);
    fill(found.parameters, 0, columns);
    const std::vector<double> root = found.root_of_covariance;
    for (std::size_t p = 0; p < count; ++p) {
      std::vector<double> pulls(size);
      for (std::size_t k = 0; k < count; ++k) {
        const double covariance = std::inner_product(&root[p * count], &root[p * count] + count, &root[k * count], 0.0);
        for (std::size_t row = 0; row < size; ++row)
          pulls[row] += covariance * columns[k * size + row] * columns[count * size + row];
      }
      const double factor = std::sqrt(std::max(1.0, correlation_time(pulls)));
      for (double& element : std::span(found.root_of_covariance).subspan(p * count, count)) element *= factor;
    }
  }

  /// Each source of the curve's noise moves all the parameters at once. The rows' errors say how large the sources
  /// are, or else the residuals do.
  void take_errors_of_acf(LeastSquares& found) const {
    const std::size_t count = found.parameters.size(), size = y.size();
    std::vector<double> columns((count + 1) * size);
    fill(found.parameters, 0, columns);
    const View<double> curve = rows.column<double>(model_.outputs().front()), lags = rows.column<double>(lag_column);
    const Differentiable left(model_.left_, model_.scope_for(rows), model_.left_.columns(model_.left_.last()));
    const Differentiable::Result of_left = left.at(std::vector<Array>{curve}, true);
    std::vector<double> gains(size);  // from a point of the curve to its weighted residual
    double squared_errors = 0;
    for (std::size_t row = 0; row < size; ++row) {
      gains[row] = weights_[row] * in_row(of_left.slopes.at(0), row);
      squared_errors += std::pow(gains[row], -2);
    }
    const std::vector<double>& root = found.root_of_covariance;
    std::vector<double> covariance(count * count);
    double of_points = 0, of_residuals = 0;  // the sums of squares that sources of size 1 give
    for_each_source_of_acf_noise(lags, curve, [&](std::size_t first, std::span<const double> moves) {
      std::vector<double> pulls(count), taken_up(count), shifts(count);
      for (std::size_t i = 0; i < moves.size(); ++i) {
        const double residual = moves[i] * gains[first + i];
        of_points += moves[i] * moves[i];
        of_residuals += residual * residual;
        for (std::size_t p = 0; p < count; ++p) pulls[p] += columns[p * size + first + i] * residual;
      }
      for (std::size_t i = 0; i < root.size(); ++i) taken_up[i % count] += root[i] * pulls[i / count];
      for (std::size_t i = 0; i < root.size(); ++i) shifts[i / count] += root[i] * taken_up[i % count];
      for (std::size_t i = 0; i < root.size(); ++i) covariance[i] += shifts[i / count] * shifts[i % count];
      of_residuals -= std::pow(length_of(taken_up), 2);
    });
    const double from_residuals = size == count ? NAN : found.sum_of_squares / of_residuals;
    const double scale = std::sqrt(has_errors_ ? squared_errors / of_points : from_residuals);
    found.root_of_covariance = root_of_matrix(covariance, count);
    for (double& element : found.root_of_covariance) element *= scale;
  }

  Table rows;
  std::vector<double> y;

 private:
  [[noreturn]] void refuse(std::size_t row, std::string_view what, double value, std::string_view advice) const {
    fail(std::errc::argument_out_of_domain, "{} is {} in {}; {}", what, value, row_text(rows, model_.inputs(), row),
         advice);
  }

  std::vector<double> values_at(std::span<const double> at) const {
    return in_each_row(right_.at(as_scalars(at), false).values, y.size());
  }

  // As `LeastSquaresProblem::at`.
  void fill(std::span<const double> at, std::size_t first, std::span<double> columns) const {
    const std::size_t size = columns.size() / (at.size() + 1);
    const Differentiable::Result model = right_.at(as_scalars(at), true, RowRange{first, first + size});
    const auto put = [&](std::size_t column, std::span<const double> numbers) {
      for (std::size_t row = 0; row < size; ++row)
        columns[column * size + row] = in_row(numbers, row) * weights_[first + row];
    };
    const std::vector<double> no_slope = {0};
    for (std::size_t i = 0; i < at.size(); ++i) put(i, model.slopes.contains(i) ? model.slopes.at(i) : no_slope);
    put(at.size(), model.values);
    for (std::size_t row = 0; row < size; ++row)
      columns[at.size() * size + row] -= y[first + row] * weights_[first + row];
  }

  const FitModel& model_;
  Differentiable right_;
  std::vector<double> weights_;
  bool has_errors_;
  double size_ = 0;
};

FitModel::FitModel(const Table& table, const FitOptions& options)
    : outline_(table.slice(0, 0)), starts_given_(options.start.size()) {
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
    const auto is_column = [&](const std::string& name) { return table.contains(name) || is_whole_name(name); };
    Formula formula = parse_formula(text, is_column);
    while (const std::optional<std::string> divided = with_mean_divided(formula, table))
      formula = parse_formula(*divided, is_column);
    return formula;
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
  }
  const Schema schema = table.schema();
  if (!schema.index.empty()) kind_of_rows_ = Rows::steps;
  if (outputs().size() == 1 && has_columns_of_acf(schema, outputs().front())) kind_of_rows_ = Rows::lags;
  if (options.error.empty()) find_errors_of_columns(schema);
  for (const std::string& name : columns()) static_cast<void>(table.position(name));
}

void FitModel::find_errors_of_columns(const Schema& schema) {
  const auto is_free = [&](const std::string& name) {
    return !name.empty() && !is_among(union_of(inputs(), outputs()), name);
  };
  for (const std::string& name : left_.columns(left_.last())) {
    if (const std::string error = error_column_in(schema, column_named(name)); is_free(error)) {
      errors_of_columns_.emplace_back(name, error);
    } else if (const std::string maybe = possible_error_column_in(schema, name); is_free(maybe)) {
      fail(std::errc::invalid_argument,
           "'{0}' may be the error of '{1}'; if it is, say FitOptions::error {0}, and else FitOptions::error none",
           maybe, name);
    }
  }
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
  if (kind_of_rows_ == Rows::lags) names = union_of(names, {lag_column});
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

// The search takes only some of many rows, evenly spread.
std::optional<LeastSquares> FitModel::from_another_start(const Data& data) const try {
  constexpr std::size_t most_rows = 256, most_rows_in_one_piece = 4096;
  const std::size_t count = data.y.size();
  const bool can_thin = data.problem(start_).comes_in_parts;
  if (starts_given_ == start_.size() || (!can_thin && count > most_rows_in_one_piece)) return std::nullopt;
  std::vector<std::size_t> some(can_thin ? std::min(count, most_rows) : count);
  for (std::size_t i = 0; i < some.size(); ++i) some[i] = i * count / some.size();
  const Data few(*this, copy_of_rows(data.rows.take(some)));
  const Table of_inputs = inputs().empty() ? Table() : few.rows.select(inputs());
  const auto start = best_start(few.problem(start_), starts_to_try(of_inputs, few.y, start_, starts_given_));
  return start ? std::optional(data.minimum_from(*start)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // what has gone wrong from the first start tells the user more
}

LeastSquares FitModel::best_minimum(const Data& data) const {
  constexpr double clearly_less = 1 - 1e-6;
  LeastSquares found;
  try {
    found = data.minimum_from(start_);
  } catch (const Error& error) {
    if (error.code() != std::errc::argument_out_of_domain) throw;
    if (std::optional<LeastSquares> other = from_another_start(data)) return std::move(*other);
    raise(error.code(), error.reason() + hint_on_names());
  }
  if (starts_given_ == start_.size() || !(data.explains_little(found) || data.has_correlated_residuals(found)))
    return found;
  const std::optional<LeastSquares> other = from_another_start(data);
  return other && other->sum_of_squares < clearly_less * found.sum_of_squares ? *other : found;
}

std::string FitModel::hint_on_names() const {
  for (const std::string& name : std::span(parameters_).subspan(starts_given_)) {
    if (name == "e") return "; 'e' is taken for a parameter, so write exp(x) for e^x";
    for (const std::string& column : outline_.names()) {
      if (strcasecmp(name.c_str(), column.c_str()) == 0)
        return fmt::format("; '{}' is taken for a parameter, since the column is '{}'", name, column);
    }
  }
  return "";
}

bool FitModel::is_acf(const Table& rows) const {
  return rows.contains(lag_column) &&
         may_be_acf(rows.column<double>(lag_column), rows.column<double>(outputs().front()));
}

FitModel::Fit FitModel::fit(const Table& all_rows, Rows kind) const {
  Table rows = complete_rows(all_rows).loaded();
  if (kind == Rows::lags && !is_acf(rows)) kind = Rows::steps;
  if (kind == Rows::lags) {  // at lag 0 it is 1 by definition
    const View<double> lags = rows.column<double>(lag_column);
    rows = copy_of_rows(rows.filter([&](std::size_t row) { return lags[row] != 0; }));
  }
  const std::size_t count = rows.rows();
  if (count < parameters_.size())
    fail(std::errc::argument_out_of_domain, "it has {} parameters, and only {} row{} with values", parameters_.size(),
         count, count == 1 ? "" : "s");
  const Data data(*this, std::move(rows));
  Fit fit{best_minimum(data), count - parameters_.size(), data.has_errors()};
  if (kind == Rows::lags) {
    data.take_errors_of_acf(fit.found);
    return fit;
  }
  fit.is_correlated = data.has_correlated_residuals(fit.found);
  fit.is_widened = fit.is_correlated && kind == Rows::steps && !fit.has_errors;
  if (fit.is_widened) data.widen_errors(fit.found);
  const double scatter = fit.dof == 0 ? NAN : std::sqrt(fit.found.sum_of_squares / static_cast<double>(fit.dof));
  for (double& element : fit.found.root_of_covariance) element *= fit.has_errors ? 1 : scatter;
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

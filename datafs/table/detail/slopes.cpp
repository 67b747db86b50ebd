#include "datafs/table/detail/slopes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "datafs/table/detail/operators.hpp"

namespace datafs::detail {
namespace {

// The slope of a function in each row.
class Slope {
 public:
  Slope() = default;
  /// From that of its first argument, its last and its result.
  template <class OfNumbers>
  Slope(OfNumbers of_numbers)
      : fill_([=](std::span<const double> a, std::span<const double> b, std::span<const double> r,
                  std::span<double> out) {
          for (std::size_t row = 0; row < out.size(); ++row)
            out[row] = of_numbers(in_row(a, row), in_row(b, row), r[row]);
        }) {}

  explicit operator bool() const { return static_cast<bool>(fill_); }
  std::vector<double> operator()(std::span<const double> a, std::span<const double> b,
                                 std::span<const double> r) const {
    std::vector<double> slopes(r.size());
    fill_(a, b, r, slopes);
    return slopes;
  }

 private:
  std::function<void(std::span<const double>, std::span<const double>, std::span<const double>, std::span<double>)>
      fill_;
};

// Where either factor is 0, the other may have no value, as in the branch of an `if` that is not taken.
void add_product(std::vector<double>& sum, std::span<const double> outer, std::span<const double> inner) {
  sum.resize(outer.size());
  for (std::size_t row = 0; row < outer.size(); ++row) {
    const double product = outer[row] * in_row(inner, row);
    sum[row] += product == product || (outer[row] != 0 && in_row(inner, row) != 0) ? product : 0;
  }
}

// By name and number of arguments, the slope by each argument. A function that is not here is a step.
const std::map<std::pair<std::string, std::size_t>, std::vector<Slope>>& slopes_of_functions() {
  using std::numbers::ln10, std::numbers::ln2, std::numbers::inv_sqrtpi;
  using X = double;
  const auto constant_one = [](X, X, X) { return 1.0; };
  const auto minus_one = [](X, X, X) { return -1.0; };
  static const std::map<std::pair<std::string, std::size_t>, std::vector<Slope>> table = {
      {{"+", 2}, {constant_one, constant_one}},
      {{"-", 2}, {constant_one, minus_one}},
      {{"-", 1}, {minus_one}},
      {{"*", 2}, {[](X, X b, X) { return b; }, [](X a, X, X) { return a; }}},
      {{"/", 2}, {[](X, X b, X) { return 1 / b; }, [](X, X b, X r) { return -r / b; }}},
      {{"%", 2}, {constant_one, [](X a, X b, X) { return -std::floor(a / b); }}},
      {{"pow", 2},
       {[](X a, X b, X r) { return a != 0 ? b * r / a : b * std::pow(a, b - 1); },
        [](X a, X, X r) { return r != 0 ? r * std::log(a) : 0; }}},
      {{"abs", 1}, {[](X a, X, X) { return std::copysign(1.0, a); }}},
      {{"min", 2}, {[](X a, X b, X) { return a < b ? 1.0 : 0; }, [](X a, X b, X) { return a < b ? 0 : 1.0; }}},
      {{"max", 2}, {[](X a, X b, X) { return a < b ? 0 : 1.0; }, [](X a, X b, X) { return a < b ? 1.0 : 0; }}},
      {{"if", 3}, {Slope(), [](X a, X, X) { return a != 0 ? 1.0 : 0; }, [](X a, X, X) { return a != 0 ? 0 : 1.0; }}},
      {{"sqrt", 1}, {[](X, X, X r) { return 0.5 / r; }}},
      {{"exp", 1}, {[](X, X, X r) { return r; }}},
      {{"log", 1}, {[](X a, X, X) { return 1 / a; }}},
      {{"log2", 1}, {[](X a, X, X) { return 1 / (a * ln2); }}},
      {{"log10", 1}, {[](X a, X, X) { return 1 / (a * ln10); }}},
      {{"sin", 1}, {[](X a, X, X) { return std::cos(a); }}},
      {{"cos", 1}, {[](X a, X, X) { return -std::sin(a); }}},
      {{"tan", 1}, {[](X, X, X r) { return 1 + r * r; }}},
      {{"asin", 1}, {[](X a, X, X) { return 1 / std::sqrt(1 - a * a); }}},
      {{"acos", 1}, {[](X a, X, X) { return -1 / std::sqrt(1 - a * a); }}},
      {{"atan", 1}, {[](X a, X, X) { return 1 / (1 + a * a); }}},
      {{"sinh", 1}, {[](X a, X, X) { return std::cosh(a); }}},
      {{"cosh", 1}, {[](X a, X, X) { return std::sinh(a); }}},
      {{"tanh", 1}, {[](X a, X, X) { return std::pow(std::cosh(a), -2); }}},
      {{"asinh", 1}, {[](X a, X, X) { return 1 / std::hypot(a, 1); }}},
      {{"acosh", 1}, {[](X a, X, X) { return 1 / std::sqrt(a * a - 1); }}},
      {{"atanh", 1}, {[](X a, X, X) { return 1 / (1 - a * a); }}},
      {{"erf", 1}, {[](X a, X, X) { return 2 * inv_sqrtpi * std::exp(-a * a); }}},
      {{"atan2", 2},
       {[](X a, X b, X) { return b / (a * a + b * b); }, [](X a, X b, X) { return -a / (a * a + b * b); }}},
      {{"hypot", 2}, {[](X a, X, X r) { return a / r; }, [](X, X b, X r) { return b / r; }}},
  };
  return table;
}

View<double> one_number_a_row(const Array& array) {
  if (!array.cell().empty())
    fail(Errc::wrong_shape, "it has cells of {}, where each row must have one number", to_string(array.cell()));
  return View<double>(array.astype(DType::float64));
}

double largest_in(std::span<const double> numbers) {
  double largest = 0;
  for (const double number : numbers) largest = std::fmax(largest, std::abs(number));
  return largest;
}

}  // namespace

Differentiable::Differentiable(const Formula& formula, Scope scope, const std::vector<std::string>& variables)
    : formula_(formula), scope_(std::move(scope)), fixed_(formula.steps.size()) {
  const auto varies = [&](std::size_t step) { return std::ranges::binary_search(varying_, step); };
  for (const std::size_t at : formula.below(formula.last())) {
    const FormulaStep& step = formula.steps[at];
    const auto variable = std::ranges::find(variables, step.name);
    if (step.kind == FormulaStep::Kind::column && variable != variables.end())
      variable_at_[at] = static_cast<std::size_t>(variable - variables.begin());
    if (!variable_at_.contains(at) && std::ranges::none_of(step.arguments, varies)) continue;
    for (const std::size_t argument : step.arguments) {
      if (!varies(argument)) fixed_[argument] = evaluate(scope_, formula, argument);
    }
    varying_.push_back(at);
  }
  if (!varies(formula.last())) fixed_.back() = evaluate(scope_, formula);
}

Array Differentiable::value_of(std::size_t step, const std::vector<Array>& values) const {
  if (formula_.steps[step].kind == FormulaStep::Kind::function) {
    std::vector<Array> arguments;
    for (const std::size_t argument : formula_.steps[step].arguments) arguments.push_back(values[argument]);
    return apply_function(formula_.steps[step].name, arguments);
  }
  Scope scope = scope_;
  scope.known = [&](std::size_t at) { return at != step ? std::optional(values[at]) : std::nullopt; };
  return evaluate(scope, formula_, step);
}

Differentiable::Slopes Differentiable::slopes_of(std::size_t at, const std::vector<Array>& values,
                                                 const std::vector<Slopes>& slopes) const {
  const FormulaStep& step = formula_.steps[at];
  if (step.kind != FormulaStep::Kind::function)
    return slopes_by_differences(at, values, slopes[step.arguments.front()]);
  const auto function = slopes_of_functions().find({step.name, step.arguments.size()});
  if (function == slopes_of_functions().end()) return {};
  const View<double> result = one_number_a_row(values[at]);
  const View<double> a = one_number_a_row(values[step.arguments.front()]);
  const View<double> b = one_number_a_row(values[step.arguments.back()]);
  Slopes total;
  for (std::size_t k = 0; k < step.arguments.size(); ++k) {
    if (!function->second[k] || slopes[step.arguments[k]].empty()) continue;
    const std::vector<double> outer = function->second[k](a, b, result);
    for (const auto& [variable, inner] : slopes[step.arguments[k]]) add_product(total[variable], outer, inner);
  }
  return total;
}

// For reducers, and functions along the rows.
Differentiable::Slopes Differentiable::slopes_by_differences(std::size_t step, std::vector<Array> values,
                                                             const Slopes& of_argument) const {
  constexpr double relative_step = 1e-5;
  const std::size_t argument = formula_.steps[step].arguments.front();
  const View<double> middle = one_number_a_row(values[argument]);
  Slopes slopes;
  for (const auto& [variable, direction] : of_argument) {
    if (largest_in(direction) == 0) continue;
    const double length = largest_in(middle) != 0 ? relative_step * largest_in(middle) / largest_in(direction) : 1;
    const auto moved = [&, &direction = direction](double by) {
      std::vector<double> numbers(middle.begin(), middle.end());
      for (std::size_t row = 0; row < numbers.size(); ++row) numbers[row] += by * in_row(direction, row);
      values[argument] = Array(std::move(numbers)).reshaped(middle.shape());
      return one_number_a_row(value_of(step, values));
    };
    const View<double> above = moved(length), below = moved(-length);
    for (std::size_t row = 0; row < above.size(); ++row)
      slopes[variable].push_back((above[row] - below[row]) / (2 * length));
  }
  return slopes;
}

bool Differentiable::comes_in_parts() const {
  return std::ranges::all_of(varying_, [&](std::size_t step) {
    return variable_at_.contains(step) || formula_.steps[step].kind == FormulaStep::Kind::function;
  });
}

Differentiable::Result Differentiable::at(std::span<const Array> variables, bool with_slopes,
                                          std::optional<RowRange> rows) const {
  std::vector<Array> values = fixed_;
  for (Array& value : values) {
    if (rows && !value.is_scalar() && value.rows() != 0) value = value.slice(rows->begin, rows->end);
  }
  std::vector<Slopes> slopes(values.size());
  for (const std::size_t step : varying_) {
    if (const auto variable = variable_at_.find(step); variable != variable_at_.end()) {
      values[step] = variables[variable->second];
      if (with_slopes) slopes[step][variable->second] = {1};
    } else {
      values[step] = value_of(step, values);
      if (with_slopes) slopes[step] = slopes_of(step, values, slopes);
    }
  }
  return {one_number_a_row(values.back()), std::move(slopes.back())};
}

}  // namespace datafs::detail

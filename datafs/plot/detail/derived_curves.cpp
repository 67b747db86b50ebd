#include "datafs/plot/detail/derived_curves.hpp"

#include <algorithm>

#include "datafs/plot/detail/scale.hpp"
#include "datafs/table/expression.hpp"

namespace datafs::detail {
namespace {

struct Tally {
  void add(double x) {
    if (!is_finite(x)) return;
    sum += x;
    ++count;
  }
  double sum = 0;
  double count = 0;
};

// A window is the end of one block of its length and the start of the next. So nothing is ever subtracted, which would
// let one vast number spoil all those after it.
void average_in_windows(std::vector<double>& values, std::size_t window) {
  const std::size_t size = values.size();
  std::vector<Tally> from_start(size);
  std::vector<Tally> to_end(size);
  for (std::size_t i = 0; i < size; ++i) {
    if (i % window != 0) from_start[i] = from_start[i - 1];
    from_start[i].add(values[i]);
    const std::size_t j = size - 1 - i;
    if (i != 0 && (j + 1) % window != 0) to_end[j] = to_end[j + 1];
    to_end[j].add(values[j]);
  }
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t first = i - std::min(i, window / 2);
    const std::size_t last = std::min(i + (window - 1) / 2, size - 1);
    const bool is_one_block = first / window == last / window;
    const Tally left = is_one_block && first % window == 0 ? Tally() : to_end[first];
    const Tally right = is_one_block && first % window != 0 ? Tally() : from_start[last];
    if (is_finite(values[i])) values[i] = (left.sum + right.sum) / (left.count + right.count);
  }
}

void average_exponentially(std::vector<double>& values, double weight) {
  Tally past;
  for (double& x : values) {
    if (!is_finite(x)) continue;
    past = {past.sum * weight + x, past.count * weight + 1};
    x = past.sum / past.count;
  }
}

Curve curve_of_formula(const FormulaCurve& formula, const Axis& axis, const Extent& data, const std::string& x_name) {
  constexpr std::size_t steps = 1000;
  const double low = axis.min.value_or(axis.log ? data.least_positive : data.low);
  const double high = axis.max.value_or(data.high);
  Curve curve{.label = formula.label.empty() ? formula.expression : formula.label, .role = CurveRole::formula};
  for (std::size_t i = 0; i <= steps; ++i) {
    const double part = static_cast<double>(i) / steps;
    curve.x.push_back(axis.log ? low * std::pow(high / low, part) : std::lerp(low, high, part));
  }
  Table along({{"x", curve.x}});
  if (!x_name.empty()) along = along.with_column(x_name, curve.x);
  const View<double> y = along.with_column("(y)", evaluate(along, formula.expression)).column<double>("(y)");
  if (y.size() != curve.x.size()) fail(Errc::wrong_shape, "'{}' must give one number for each x", formula.expression);
  curve.y.assign(y.begin(), y.end());
  return curve;
}

// From above all the data to below all of it, in one step, is no line.
void break_at_poles(std::vector<double>& values, const Extent& data) {
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (std::max(values[i - 1], values[i]) > data.high && std::min(values[i - 1], values[i]) < data.low)
      values[i] = NAN;
  }
}

// For the part of a formula that is near the data, but not for a pole.
void make_room(Axis& axis, const Extent& data, const std::vector<double>& values) {
  const double margin = (data.high - data.low) / 2;
  for (const double y : values) {
    if (!(y >= data.low - margin && y <= data.high + margin) || (axis.log && y <= 0)) continue;
    if (y < axis.floating_min.value_or(data.low)) axis.floating_min = y;
    if (y > axis.floating_max.value_or(data.high)) axis.floating_max = y;
  }
}

}  // namespace

Curve smoothed(Curve curve, double amount) {
  if (!(amount > 0) || (amount > 1 && amount != std::floor(amount)))
    fail(std::errc::invalid_argument, "smoothing takes a number of points, or a weight between 0 and 1, not {}",
         amount);
  for (std::vector<double>* values : {&curve.y, &curve.spread}) {
    if (amount < 1) {
      average_exponentially(*values, amount);
    } else if (!values->empty()) {
      average_in_windows(*values,
                         static_cast<std::size_t>(std::min(amount, 2.0 * static_cast<double>(values->size()))));
    }
  }
  return curve;
}

void add_formulas(std::vector<Panel>& panels, const std::vector<FormulaCurve>& formulas, const std::string& x_name) {
  for (const FormulaCurve& formula : formulas) {
    const auto shows_it = [&](const Curve& curve) {
      return curve.role == CurveRole::data &&
             (formula.column.empty() || formula.column == curve.column || formula.column == curve.column + "/mean");
    };
    const auto panel =
        std::ranges::find_if(panels, [&](const Panel& one) { return std::ranges::any_of(one.curves, shows_it); });
    if (panel == panels.end() || !panel->x.categories.empty())
      fail(std::errc::invalid_argument, "no panel shows {} against numbers, so '{}' has no place",
           formula.column.empty() ? "a column" : formula.column, formula.expression);
    const bool right = std::ranges::find_if(panel->curves, shows_it)->right;
    Extent x;
    Extent y;
    for (const Curve& curve : panel->curves) {
      if (curve.role != CurveRole::data || curve.right != right) continue;
      for (const double one : curve.x) x.add(one);
      for (const double one : curve.y) y.add(one);
    }
    if (x.empty()) continue;
    Curve curve = curve_of_formula(formula, panel->x, x, x_name);
    break_at_poles(curve.y, y);
    curve.right = right;
    curve.style = static_cast<std::size_t>(std::ranges::count(panel->curves, CurveRole::formula, &Curve::role));
    make_room(right ? panel->right : panel->y, y, curve.y);
    panel->curves.push_back(std::move(curve));
  }
}

}  // namespace datafs::detail

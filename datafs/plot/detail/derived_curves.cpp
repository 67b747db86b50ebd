#include "datafs/plot/detail/derived_curves.hpp"

#include <algorithm>

#include "datafs/table/expression.hpp"

namespace datafs::detail {
namespace {

using DotSums = std::array<double, 5>;

bool is_smoothed(const Dot& dot) { return is_finite(dot.y) || is_failed(dot.y); }

DotSums sums_of(const Dot& dot) {
  if (is_failed(dot.y)) return {0, 0, 0, 0, 1};
  return is_finite(dot.spread) ? DotSums{dot.y, 1, dot.spread, 1} : DotSums{dot.y, 1};
}

// A failure never fades.
DotSums plus(DotSums a, const DotSums& b, double weight_of_a = 1) {
  for (std::size_t i = 0; i + 1 < a.size(); ++i) a[i] = a[i] * weight_of_a + b[i];
  a.back() += b.back();
  return a;
}

Dot averaged(Dot dot, const DotSums& sums) {
  if (sums.back() != 0) return {dot.x, failed_number<double>, NAN, dot.count};
  dot.y = sums[0] / sums[1];
  if (is_finite(dot.spread)) dot.spread = sums[2] / sums[3];
  return dot;
}

Curve curve_of_formula(const FormulaCurve& formula, const Axis& axis, const Extent& data, const std::string& x_name) {
  Curve curve{.label = formula.label.empty() ? formula.expression : formula.label,
              .x = steps_across(axis, data),
              .role = CurveRole::formula};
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

Smoother::Smoother(double amount) : amount_(amount) {
  if (!(amount > 0) || (amount > 1 && amount != std::floor(amount)))
    fail(std::errc::invalid_argument, "smoothing takes a number of points, or a weight between 0 and 1, not {}",
         amount);
}

void Smoother::add(const Dot& dot, Thinner& out) {
  if (!is_smoothed(dot)) {
    if (waiting_.empty()) return out.add(dot);
    if (is_smoothed(waiting_.back()) || !is_nan(dot.y)) waiting_.push_back(dot);
    return;
  }
  of_newer_ = plus(of_newer_, sums_of(dot), std::min(amount_, 1.0));
  if (amount_ < 1) return out.add(averaged(dot, of_newer_));
  newer_.push_back(sums_of(dot));
  waiting_.push_back(dot);
  if (static_cast<double>(++added_ - given_) > std::floor((amount_ - 1) / 2)) give_first(out);
}

void Smoother::finish(Thinner& out) {
  while (!waiting_.empty()) give_first(out);
}

void Smoother::give_first(Thinner& out) {
  const bool window_moves = static_cast<double>(given_++) > std::floor(amount_ / 2);
  if (window_moves && older_.empty()) {
    for (auto sums = newer_.rbegin(); sums != newer_.rend(); ++sums)
      older_.push_back(older_.empty() ? *sums : plus(*sums, older_.back()));
    newer_.clear();
    of_newer_ = {};
  }
  if (window_moves) older_.pop_back();
  out.add(averaged(waiting_.front(), older_.empty() ? of_newer_ : plus(older_.back(), of_newer_)));
  for (waiting_.pop_front(); !waiting_.empty() && !is_smoothed(waiting_.front()); waiting_.pop_front())
    out.add(waiting_.front());
}

Curve best_so_far(const Curve& curve, Best best) {
  Curve kept{.label = curve.label.empty() ? "best so far" : curve.label + ", best so far",
             .style = curve.style,
             .color = curve.color,
             .right = curve.right,
             .role = CurveRole::fit,
             .column = curve.column,
             .all_runs = curve.all_runs};
  for (std::size_t i = 0; i < curve.x.size(); ++i) {
    const double y = curve.y[i];
    if (is_gap(y) || is_infinite(y)) continue;
    if (!kept.y.empty() && (best == Best::max ? y <= kept.y.back() : y >= kept.y.back())) continue;
    if (kept.x.empty() || kept.x.back() != curve.x[i]) {
      kept.x.push_back(curve.x[i]);
      kept.y.push_back(y);
    }
    kept.y.back() = y;
    if (is_failed(y)) break;
  }
  return kept;
}

void mark_stop(std::span<Curve> pieces, double x) {
  for (auto curve = pieces.rbegin(); curve != pieces.rend(); ++curve) {
    for (std::size_t i = curve->role == CurveRole::data ? curve->y.size() : 0; i-- != 0;) {
      if (!(curve->x[i] <= x) || !is_finite(curve->y[i])) continue;
      curve->stops.emplace_back(curve->x[i], curve->y[i]);
      return;
    }
  }
}

std::vector<double> steps_across(const Axis& axis, const Extent& data) {
  constexpr std::size_t steps = 1000;
  const double low = axis.min.value_or(axis.log ? data.least_positive : data.low);
  const double high = axis.max.value_or(data.high);
  std::vector<double> x;
  for (std::size_t i = 0; i <= steps; ++i) {
    const double part = static_cast<double>(i) / steps;
    x.push_back(axis.log ? low * std::pow(high / low, part) : std::lerp(low, high, part));
  }
  return x;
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

#include "datafs/plot/detail/diverged_curves.hpp"

#include <algorithm>
#include <set>

#include "datafs/plot/detail/marks.hpp"
#include "datafs/plot/detail/run_survey.hpp"
#include "datafs/plot/detail/selection.hpp"

namespace datafs::detail {
namespace {

// Beyond these a curve would leave the others less than a tenth of the axis. Their size counts as well as their span,
// since a curve at 2 is near one that stays at 1.
std::pair<double, double> bounds_of_nearness(const Extent& others, bool log) {
  constexpr double times = 10;
  if (log) {
    const double factor = std::pow(std::max(others.high / others.least_positive, 10.0), times);
    return {others.least_positive / factor, others.high * factor};
  }
  const double size = std::max({others.high - others.low, std::abs(others.low), std::abs(others.high)});
  const double margin = times * (size > 0 ? size : 1);
  return {others.low - margin, others.high + margin};
}

double first_height(const Curve& curve, const Axis& x) {
  for (std::size_t i = 0; i < curve.y.size(); ++i) {
    if (curve.x[i] >= x.min.value_or(-HUGE_VAL) && is_finite(curve.y[i])) return curve.y[i];
  }
  return NAN;
}

// Returns the labels of the curves that it has cut off.
std::set<std::string> cut_off_on_side(Panel& panel, bool right) {
  Axis& axis = right ? panel.right : panel.y;
  Extent kept;
  std::vector<std::pair<Curve*, Extent>> suspects;
  for (Curve& curve : panel.curves) {
    if (curve.right != right || curve.role == CurveRole::fit) continue;
    const Extent own = heights_of(panel, curve);
    if (has_diverged(curve)) {
      suspects.emplace_back(&curve, own);
    } else {
      for (const double y : {own.low, own.least_positive, own.high}) kept.add(y);
      kept.whole = kept.whole && own.whole;
    }
  }
  if (kept.empty() || kept.high < axis.min.value_or(-HUGE_VAL) || kept.low > axis.max.value_or(HUGE_VAL)) return {};
  for (const Reference& reference : panel.references) kept.add(reference.vertical || right ? NAN : reference.at);

  const auto [least, most] = bounds_of_nearness(kept, axis.log);
  bool cuts_below = false, cuts_above = false;
  std::set<std::string> labels;
  for (const auto& [curve, own] : suspects) {
    const double low = axis.log ? own.least_positive : own.low;
    const bool is_below = !axis.min && low < least, is_above = !axis.max && own.high > most;
    if (is_below || is_above) labels.insert(curve->label);
    cuts_below = cuts_below || is_below;
    cuts_above = cuts_above || is_above;
    // What it did before it diverged stays in sight, if that is near.
    for (const double y : {low, first_height(*curve, panel.x), own.high}) {
      if (y >= least && y <= most) kept.add(y);
    }
  }
  if (labels.empty()) return {};

  constexpr std::size_t usual_ticks = 8;
  const Scale scale(axis, kept, usual_ticks, true);
  if (cuts_below) axis.min = scale.low;
  if (cuts_above) axis.max = scale.high;
  for (const auto& [curve, own] : suspects) {
    for (auto& [x, y] : curve->stops) {
      if (cuts_below) y = std::max(y, scale.low);
      if (cuts_above) y = std::min(y, scale.high);
    }
  }
  return labels;
}

}  // namespace

void cut_off_diverged_curves(Panel& panel) {
  // A path diverges along x as well, and a bar must show its whole length.
  const auto can_be_cut = [](const Curve& curve) {
    return !curve.is_path && (curve.mark == Mark::line || curve.mark == Mark::points);
  };
  if (std::ranges::none_of(panel.curves, has_diverged) || !std::ranges::all_of(panel.curves, can_be_cut)) return;
  std::set<std::string> labels = cut_off_on_side(panel, false);
  labels.merge(cut_off_on_side(panel, true));
  if (labels.empty()) return;
  const std::string what =
      labels.size() == 1 ? *labels.begin() + " goes" : fmt::format("{} diverged curves go", labels.size());
  panel.note = joined_notes({panel.note, what + " beyond the axis"});
}

}  // namespace datafs::detail

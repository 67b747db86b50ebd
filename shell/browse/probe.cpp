#include <algorithm>

#include "shell/aligned.hpp"
#include "shell/browse/explorer.hpp"

namespace datafs::shell {
namespace {

constexpr std::size_t most_lines = 12;

std::string number_text(double x) {
  if (std::isnan(x)) return Array(x).is_missing(0) ? "missing" : "failed";
  return std::abs(x) < 1e5 ? fmt::format("{:.5g}", x) : short_text(Array(x), 0);
}

std::string place_text(const Axis& axis, double at, std::string_view otherwise) {
  const bool named = at >= 0 && at < static_cast<double>(axis.categories.size());
  return named ? axis.categories[static_cast<std::size_t>(at)]
               : fmt::format("{} {}", axis.label.empty() ? otherwise : axis.label, number_text(at));
}

std::size_t nearest_cell(const CellPlaces& places, std::size_t cells, double at) {
  std::size_t cell = 0;
  while (cell + 1 < cells && places.edge(cell + 1) <= at) ++cell;
  return cell;
}

// Of points in a cloud or on a path, y counts too, each distance as a share of the cloud's size.
std::optional<std::size_t> nearest(const Curve& curve, double x, double y) {
  const auto span = [](const std::vector<double>& all) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const double one : all) {
      if (std::isfinite(one)) std::tie(low, high) = std::pair(std::min(low, one), std::max(high, one));
    }
    return high > low ? high - low : 1;
  };
  const double y_weight = curve.mark == Mark::points || curve.is_path ? span(curve.x) / span(curve.y) : 0;
  std::optional<std::size_t> best;
  double least = HUGE_VAL;
  for (std::size_t i = 0; i < curve.y.size(); ++i) {
    if (curve.mark == Mark::bins && curve.x[i] <= x && x <= curve.x[i + 1]) return i;
    const double distance = std::abs(curve.x[i] - x) + (y_weight != 0 ? y_weight * std::abs(curve.y[i] - y) : 0);
    if (distance < least) std::tie(best, least) = std::pair(i, distance);
  }
  return best;
}

}  // namespace

std::vector<std::string> probe(const Panel& panel, double x, double y) {
  if (!panel.heat.empty()) {
    const CellPlaces across = panel.heat_x.value_or(CellPlaces()), up = panel.heat_y.value_or(CellPlaces());
    const std::size_t row = nearest_cell(up, panel.heat.rows(), y);
    const std::size_t column = nearest_cell(across, panel.heat.cell_size(), x);
    const double cell = View<double>(panel.heat)[row * panel.heat.cell_size() + column];
    return {printable(fmt::format("{}{}, {}: {}", place_text(panel.y, up.at(row), "y"),
                                  up.are_bins() ? " to " + number_text(up.edge(row + 1)) : "",
                                  place_text(panel.x, across.at(column), "x"), number_text(cell)))};
  }
  std::vector<std::pair<double, std::string>> found;
  for (const Curve& curve : panel.curves) {
    if (curve.role == CurveRole::unsmoothed) continue;
    const auto i = nearest(curve, x, y);
    if (!i) continue;
    std::string line = fmt::format("{} at {}", curve.label.empty() ? panel.y.label : curve.label,
                                   place_text(panel.x, curve.x[*i], "x"));
    if (curve.mark == Mark::bins) line += " to " + number_text(curve.x[*i + 1]);
    line += ": " + number_text(curve.y[*i]);
    if (!curve.spread.empty() && !std::isnan(curve.spread[*i])) line += fmt::format(" ± {:.2g}", curve.spread[*i]);
    if (curve.is_partial(*i)) line += ", of only some runs";
    found.emplace_back(std::isnan(curve.y[*i]) ? HUGE_VAL : std::abs(curve.y[*i] - y), printable(line));
  }
  if (found.size() > most_lines) std::ranges::sort(found);
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < std::min(found.size(), most_lines); ++i) lines.push_back(found[i].second);
  return lines;
}

}  // namespace datafs::shell

#include <algorithm>

#include "datafs/table/rounding.hpp"
#include "shell/aligned.hpp"
#include "shell/browse/explorer.hpp"

namespace datafs::shell {
namespace {

constexpr std::size_t most_lines = 12;

// Of the finite numbers that it is given.
struct Spread {
  void add(double x) {
    if (std::isfinite(x)) std::tie(low, high) = std::pair(std::min(low, x), std::max(high, x));
  }

  double low = HUGE_VAL;
  double high = -HUGE_VAL;
};

// Writes numbers with the digits that tell the pixels of an axis apart.
struct Ruler {
  std::string number(double x) const {
    constexpr double pixels = 1000;
    if (std::isnan(x)) return Array(x).is_missing(0) ? "missing" : "failed";
    const double length = axis.max.value_or(data.high) - axis.min.value_or(data.low);
    return rounded_text(x, length / pixels);
  }
  std::string place(double at, std::string_view otherwise) const {
    const bool named = at >= 0 && at < static_cast<double>(axis.categories.size());
    return named ? axis.categories[static_cast<std::size_t>(at)]
                 : fmt::format("{} {}", axis.label.empty() ? otherwise : axis.label, number(at));
  }

  const Axis& axis;
  Spread data = {};
};

std::size_t nearest_cell(const CellPlaces& places, std::size_t cells, double at) {
  std::size_t cell = 0;
  while (cell + 1 < cells && places.edge(cell + 1) <= at) ++cell;
  return cell;
}

// Of points in a cloud or on a path, y counts too, each distance as a share of the cloud's size.
std::optional<std::size_t> nearest(const Curve& curve, double x, double y) {
  const auto span = [](const std::vector<double>& all) {
    Spread spread;
    for (const double one : all) spread.add(one);
    return spread.high > spread.low ? spread.high - spread.low : 1;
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

std::string text_of_cell(const Panel& panel, double x, double y) {
  const CellPlaces across = panel.heat_x.value_or(CellPlaces()), up = panel.heat_y.value_or(CellPlaces());
  const View<double> cells(panel.heat);
  const std::size_t row = nearest_cell(up, cells.rows(), y), column = nearest_cell(across, cells.cell_size(), x);
  const Ruler of_x{panel.x, {across.at(0), across.at(cells.cell_size() - 1)}};
  const Ruler of_y{panel.y, {up.at(0), up.at(cells.rows() - 1)}};
  Ruler of_colors{panel.right};
  for (const double cell : cells) of_colors.data.add(cell);
  return fmt::format("{}{}, {}: {}", of_y.place(up.at(row), "y"),
                     up.are_bins() ? " to " + of_y.number(up.edge(row + 1)) : "", of_x.place(across.at(column), "x"),
                     of_colors.number(cells[row * cells.cell_size() + column]));
}

struct Rulers {
  void add(const Curve& curve) {
    for (std::size_t i = 0; i < curve.y.size(); ++i) {
      const double at = curve.x[i];
      x.data.add(at);
      if (at >= x.axis.min.value_or(at) && at <= x.axis.max.value_or(at)) y.data.add(curve.y[i]);
    }
  }

  Ruler x, y;
};

// A curve's own range settles its digits, so that one which is flat beside the others can still be read. Where it has
// none, as a lone bar, that of all the curves does.
Rulers rulers_of(const Panel& panel, const Curve& curve) {
  Rulers rulers{{panel.x}, {curve.right ? panel.right : panel.y}};
  rulers.add(curve);
  if (rulers.y.data.high > rulers.y.data.low) return rulers;
  for (const Curve& other : panel.curves) {
    if (other.right == curve.right) rulers.add(other);
  }
  return rulers;
}

std::string text_of_point(const Panel& panel, const Curve& curve, std::size_t i) {
  const auto [of_x, of_y] = rulers_of(panel, curve);
  std::string text =
      fmt::format("{} at {}", curve.label.empty() ? panel.y.label : curve.label, of_x.place(curve.x[i], "x"));
  if (curve.mark == Mark::bins) text += " to " + of_x.number(curve.x[i + 1]);
  const double y = curve.y[i], error = curve.spread.empty() ? NAN : curve.spread[i];
  if (error > 0 && std::isfinite(y + error)) {
    text += ": " + text_with_error(y, error);
  } else {
    text += ": " + of_y.number(y) + (std::isnan(error) ? "" : " ± " + rounded_text(error));
  }
  if (curve.is_partial(i)) text += ", of only some runs";
  return curve.remark.empty() ? text : fmt::format("{} ({})", text, curve.remark);
}

}  // namespace

std::vector<std::string> probe(const Panel& panel, double x, double y) {
  if (!panel.heat.empty()) return {printable(text_of_cell(panel, x, y))};
  std::vector<std::tuple<double, const Curve*, std::size_t>> found;  // with its distance, each curve's nearest point
  for (const Curve& curve : panel.curves) {
    if (curve.role == CurveRole::unsmoothed) continue;
    const auto i = nearest(curve, x, y);
    if (!i) continue;
    found.emplace_back(std::isnan(curve.y[*i]) ? HUGE_VAL : std::abs(curve.y[*i] - y), &curve, *i);
  }
  if (found.size() > most_lines) std::ranges::sort(found);
  found.resize(std::min(found.size(), most_lines));
  std::vector<std::string> lines;
  lines.reserve(found.size());
  for (const auto& [distance, curve, i] : found) lines.push_back(printable(text_of_point(panel, *curve, i)));
  return lines;
}

}  // namespace datafs::shell

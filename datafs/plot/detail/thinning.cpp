#include "datafs/plot/detail/thinning.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace datafs::detail {
namespace {

// For all the curves of a plot.
constexpr std::size_t columns_of_all_lines = std::size_t{1} << 17;
constexpr std::size_t squares_of_all_clouds = std::size_t{1} << 17;
constexpr std::size_t points_of_all_paths = std::size_t{1} << 19;
constexpr std::size_t least_cells = 8;

// The points at which some value is least and greatest.
struct Extremes {
  void add(std::size_t point, double below, double above) {
    if (below < low) std::tie(low, lowest) = std::pair(below, point);
    if (above > high) std::tie(high, highest) = std::pair(above, point);
  }
  void add_to(std::vector<std::size_t>& points) const {
    if (low <= high) points.insert(points.end(), {lowest, highest});
  }
  double low = HUGE_VAL, high = -HUGE_VAL;
  std::size_t lowest = 0, highest = 0;
};

// The squares of a grid that lines have crossed.
class Raster {
 public:
  using Spot = std::array<double, 2>;

  explicit Raster(std::size_t side) : side_(side), crossed_(side * side) {}

  /// Returns whether the line crosses a square that none has before.
  bool draw(const Spot& from, const Spot& to) {
    const auto last = static_cast<double>(side_ - 1);
    double begin = 0, end = 1, length = 0;  // the fractions of it that lie in the grid, and its length in squares
    for (std::size_t k = 0; k < from.size(); ++k) {
      const double way = to[k] - from[k];
      if (!is_finite(way)) return true;
      if (std::max(from[k], to[k]) < 0 || std::min(from[k], to[k]) > last) return false;
      if (way == 0) continue;
      begin = std::max(begin, ((way > 0 ? 0 : last) - from[k]) / way);
      end = std::min(end, ((way > 0 ? last : 0) - from[k]) / way);
      length = std::max(length, std::abs(way));
    }
    if (begin > end) return false;
    const auto steps = static_cast<std::size_t>(std::min(length * (end - begin), last)) + 1;
    const double stride = (end - begin) / static_cast<double>(steps);
    bool is_new = false;
    for (std::size_t step = 0; step <= steps; ++step) {
      const double part = begin + stride * static_cast<double>(step);
      const auto square = [&](std::size_t k) {
        return static_cast<std::size_t>(std::clamp(from[k] + part * (to[k] - from[k]), 0.0, last));
      };
      auto crossed = crossed_[square(0) * side_ + square(1)];
      is_new = is_new || !crossed;
      crossed = true;
    }
    return is_new;
  }

 private:
  std::size_t side_;
  std::vector<bool> crossed_;
};

}  // namespace

void keep_points(Curve& curve, const std::vector<std::size_t>& points) {
  for (std::vector<double>* values : {&curve.x, &curve.y, &curve.spread, &curve.count}) {
    if (values->empty()) continue;
    std::vector<double> kept(points.size());
    std::ranges::transform(points, kept.begin(), [&](std::size_t i) { return (*values)[i]; });
    *values = std::move(kept);
  }
}

Thinner::Grid::Grid(const Axis& axis)
    : min(axis.min.value_or(-HUGE_VAL)), max(axis.max.value_or(HUGE_VAL)), log(axis.log) {}

void Thinner::Grid::reach(double value) {
  if (!shows(value)) return;
  low = std::min(low, value);
  high = std::max(high, value);
}

void Thinner::Grid::divide(std::size_t count) {
  const double from = log ? std::log2(low) : low;
  const double to = log ? std::log2(high) : high;
  const double half_side = (to / 2 - from / 2) / static_cast<double>(count);
  per_unit = half_side > 1e-300 ? std::ldexp(0.5, -std::ilogb(half_side)) : 0;
  first = per_unit == 0 ? 0 : std::floor(from * per_unit);
  cells = 2 * count + 4;
}

std::size_t Thinner::Grid::cell(double value) const {
  if (!shows(value)) return value < min ? 0 : cells - 1;
  const double from_first = std::floor(place(value));
  return 1 + static_cast<std::size_t>(std::clamp(from_first, 0.0, static_cast<double>(cells - 3)));
}

Thinner::Thinner(Curve curve, const Axis& x, const Axis& y, std::size_t resolution, bool has_spread)
    : curve_(std::move(curve)), x_(x), y_(y), resolution_(resolution), has_spread_(has_spread) {}

void Thinner::trim(std::size_t curves) {
  if (curve_.is_path) return thin_path(curves);
  const std::size_t cells = cells_for(curves);
  const std::size_t settled = cells == cells_ ? kept_ : 0;
  if (resolution_ != 0 && curve_.y.size() > settled + most_unthinned(cells)) thin(cells);
}

Curve Thinner::finish(std::size_t curves) {
  const std::size_t cells = cells_for(curves);
  if (curve_.is_path) {
    thin_path(curves);
  } else if (resolution_ != 0 && (cells_ != 0 || curve_.y.size() > most_unthinned(cells))) {
    thin(cells);
  }
  return std::move(curve_);
}

std::size_t Thinner::cells_for(std::size_t curves) const {
  if (curve_.mark == Mark::line)
    return std::max(std::min(resolution_, columns_of_all_lines / std::bit_ceil(curves)), least_cells);
  const auto side = static_cast<std::size_t>(std::sqrt(squares_of_all_clouds / std::bit_ceil(curves)));
  return std::max(std::min(resolution_ / 3, side), least_cells);
}

std::size_t Thinner::most_unthinned(std::size_t cells) const { return cells * (curve_.mark == Mark::line ? 4 : cells); }

void Thinner::thin(std::size_t cells) {
  survey();
  x_.divide(cells);
  y_.divide(cells);
  keep(curve_.mark == Mark::line ? points_of_line() : points_of_cloud(), cells);
}

// The squares are about a pixel wide, and grow only if the path would otherwise keep more than its share of points.
void Thinner::thin_path(std::size_t curves) {
  constexpr std::size_t least_share = 512, most_cells = 2048;
  const std::size_t share = std::max(points_of_all_paths / std::bit_ceil(curves), least_share);
  if (resolution_ == 0 || curve_.y.size() <= std::min(kept_, share) * 2 + std::min(16 * resolution_, share)) return;
  survey();
  for (std::size_t cells = cells_ != 0 ? cells_ : std::clamp(resolution_ * 2 / 3, least_cells, most_cells);;
       cells /= 2) {
    x_.divide(cells);
    y_.divide(cells);
    keep(points_of_path(), cells);
    if (kept_ <= share || cells <= least_cells) return;
  }
}

void Thinner::keep(std::vector<std::size_t> points, std::size_t cells) {
  std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  keep_points(curve_, points);
  kept_ = points.size();
  cells_ = cells;
}

// Finds how far the new points reach, and makes gaps of those that have no place on the axes.
void Thinner::survey() {
  for (std::size_t i = kept_; i < curve_.y.size(); ++i) {
    const double x = curve_.x[i];
    double& y = curve_.y[i];
    if (!is_nan(y) && !(x_.has_place(x) && y_.has_place(y))) {
      y = NAN;
      ++curve_.placeless;
    }
    if (curve_.is_path && !is_nan(y)) {  // a step that leaves the picture reaches its edge
      x_.reach(std::min(std::max(x, x_.min), x_.max));
      const double before = curve_.x[i - (i != 0 ? 1 : 0)];
      const bool is_beside = std::max(x, before) < x_.min || std::min(x, before) > x_.max;
      for (const double end : {y, curve_.y[i - (i != 0 ? 1 : 0)]}) {
        if (!is_beside && y_.has_place(end)) y_.reach(std::min(std::max(end, y_.min), y_.max));
      }
    }
    if (x_.has_place(x)) x_.reach(x);
    if (curve_.mark != Mark::line && !is_nan(y) && x_.shows(x)) y_.reach(y);
  }
}

// A step runs from a point to the next that lies in another square. A gap takes the place of the steps that are left
// out. The last step stays, since the path goes on from it, and so does the first failed number.
std::vector<std::size_t> Thinner::points_of_path() {
  std::vector<double>& y = curve_.y;
  const auto spot = [&](std::size_t i) { return Raster::Spot{x_.place(curve_.x[i]), y_.place(y[i])}; };
  Raster raster(x_.cells);
  std::vector<std::size_t> points;
  const auto failed =
      static_cast<std::size_t>(std::ranges::find_if(y, [](double one) { return is_failed(one); }) - y.begin());
  for (std::size_t from = 0, to = 1; to < y.size(); ++to) {
    if (is_nan(y[from]) || is_nan(y[to])) {
      from = to;
      continue;
    }
    const Raster::Spot start = spot(from), end = spot(to);
    const bool is_last = to + 1 == y.size();
    const bool stays = std::floor(start[0]) == std::floor(end[0]) && std::floor(start[1]) == std::floor(end[1]);
    if (stays && !is_last && !is_nan(y[to + 1])) continue;
    const bool is_joined = !points.empty() && points.back() == from;
    if (raster.draw(start, end) || is_last || (stays && is_joined)) {
      if (!points.empty() && points.back() + 1 < from) {
        points.push_back(points.back() + 1);
        if (points.back() != failed) y[points.back()] = NAN;
      }
      if (!is_joined) points.push_back(from);
      points.push_back(to);
    }
    from = to;
  }
  if (failed < y.size()) points.push_back(failed);
  if (y.size() > 1 && is_nan(y[y.size() - 2])) points.push_back(y.size() - 2);
  points.push_back(y.size() - 1);
  return points;
}

// Each column also keeps its first and last gap and failed number, and the ends of its band.
std::vector<std::size_t> Thinner::points_of_line() const {
  const std::vector<double>& x = curve_.x;
  const std::vector<double>& y = curve_.y;
  std::vector<std::size_t> points;
  const auto has_place = [&](double at) { return x_.has_place(at); };
  const auto from = std::ranges::find_if(x, has_place);
  const auto to = std::partition_point(from, x.end(), has_place);
  for (auto begin = from, end = from; begin != to; begin = end) {
    end = std::partition_point(begin, to, [&, cell = x_.cell(*begin)](double at) { return x_.cell(at) == cell; });
    Extremes ends;
    Extremes gaps;
    Extremes failures;
    Extremes heights;
    Extremes band;
    for (auto i = static_cast<std::size_t>(begin - x.begin()); i < static_cast<std::size_t>(end - x.begin()); ++i) {
      (is_nan(y[i]) ? gaps : ends).add(i, static_cast<double>(i), static_cast<double>(i));
      if (is_failed(y[i])) failures.add(i, static_cast<double>(i), static_cast<double>(i));
      heights.add(i, y[i], y[i]);
      if (has_spread_) band.add(i, y[i] - curve_.spread[i], y[i] + curve_.spread[i]);
    }
    for (const Extremes& extremes : {ends, gaps, failures, heights, band}) extremes.add_to(points);
  }
  return points;
}

// Each column also keeps its lowest and highest point and its outermost failed ones, of which the best so far are made.
std::vector<std::size_t> Thinner::points_of_cloud() const {
  std::vector<bool> taken(x_.cells * y_.cells);
  std::vector<Extremes> heights(x_.cells);
  std::vector<Extremes> failures(x_.cells);
  std::vector<std::size_t> points;
  for (std::size_t i = 0; i < curve_.y.size(); ++i) {
    const double y = curve_.y[i];
    if (is_failed(y) && x_.has_place(curve_.x[i])) failures[x_.cell(curve_.x[i])].add(i, curve_.x[i], curve_.x[i]);
    if (is_nan(y)) continue;
    const std::size_t column = x_.cell(curve_.x[i]);
    const std::size_t square = column * y_.cells + (x_.shows(curve_.x[i]) ? y_.cell(y) : 0);
    heights[column].add(i, y, y);
    if (!taken[square]) points.push_back(i);
    taken[square] = true;
  }
  for (const Extremes& extremes : heights) extremes.add_to(points);
  for (const Extremes& extremes : failures) extremes.add_to(points);
  return points;
}

}  // namespace datafs::detail

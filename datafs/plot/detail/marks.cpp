#include "datafs/plot/detail/marks.hpp"

#include <algorithm>
#include <array>

namespace datafs::detail {
namespace {

constexpr std::size_t most_marked_points = 25;

// Where each bar begins: on the stacked bars before it, which pile up from 0 in both directions. A pile that
// has a failed number has no height.
class Stack {
 public:
  double add(const Curve& curve, std::size_t i) {
    if (curve.mark != Mark::stacked_bars || is_gap(curve.y[i]) || is_infinite(curve.y[i])) return 0;
    tops_.resize(std::max(tops_.size(), i + 1));
    if (is_failed(curve.y[i])) tops_[i].fill(curve.y[i]);
    double& top = tops_[i][curve.y[i] < 0 ? 1 : 0];
    return std::exchange(top, top + curve.y[i]);
  }

 private:
  std::vector<std::array<double, 2>> tops_;
};

// Of the points that share a pixel column, keeps the first, the lowest, the highest and the last, which draws the
// same picture as all of them.
std::vector<Point> thinned(std::span<const Point> points, const Box& box, double column_width = 1) {
  const auto column = [&](const Point& point) {
    return std::clamp(std::floor(point.x / column_width) * column_width, box.left - 2, box.right + 2);
  };
  std::vector<Point> kept;
  for (std::size_t begin = 0, end = 0; begin < points.size(); begin = end) {
    std::array<std::size_t, 4> chosen = {begin, begin, begin, begin};
    for (const double at = column(points[begin]); end < points.size() && column(points[end]) == at; ++end) {
      if (points[end].y < points[chosen[1]].y) chosen[1] = end;
      if (points[end].y > points[chosen[2]].y) chosen[2] = end;
      chosen[3] = end;
    }
    std::ranges::sort(chosen);
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      if (k == 0 || chosen[k] != chosen[k - 1]) kept.push_back(points[chosen[k]]);
    }
  }
  return kept;
}

// One of the points in each small square of the frame.
std::vector<Point> spread_out(const std::vector<Point>& points, const Box& box) {
  const double side = points.size() > 20000 ? 3 : 1;
  const auto columns = static_cast<std::size_t>(box.width() / side) + 2;
  std::vector<bool> taken(columns * (static_cast<std::size_t>(box.height() / side) + 2));
  std::vector<Point> kept;
  for (const Point& point : points) {
    if (!(point.x >= box.left - 0.5 && point.x <= box.right + 0.5 && point.y >= box.top - 0.5 &&
          point.y <= box.bottom + 0.5))
      continue;
    const std::size_t square = static_cast<std::size_t>((point.y - box.top + 0.5) / side) * columns +
                               static_cast<std::size_t>((point.x - box.left + 0.5) / side);
    if (!taken[square]) kept.push_back(point);
    taken[square] = true;
  }
  return kept;
}

// Calls `use(begin, end)` for each run of indices in the range that are `present`.
template <class Present, class Use>
void each_run(RowRange range, Present present, Use use) {
  for (std::size_t begin = range.begin, end = 0; begin < range.end; begin = end + 1) {
    for (end = begin; end < range.end && present(end);) ++end;
    if (end != begin) use(begin, end);
  }
}

class CurvePainter {
 public:
  CurvePainter(const Panel& panel, const Curve& curve, const Frame& frame, Canvas& canvas)
      : curve_(curve), frame_(frame), canvas_(canvas), pen_(pen_of(panel, curve)) {
    points_.reserve(curve.y.size());
    for (std::size_t i = 0; i < curve.y.size(); ++i)
      points_.push_back({frame.across(curve.x[i]), frame.down(curve.y[i], curve.right)});
  }

  void band() const {
    for (const auto& [range, pen] : pieces(1)) {
      const auto present = [&](std::size_t i) { return is_placed(i) && is_finite(curve_.spread[i]); };
      each_run(range, present, [&, &own = pen](std::size_t begin, std::size_t end) { band(begin, end, own); });
    }
  }

  void line() const {
    const bool marks_all = curve_.y.size() <= most_marked_points && curve_.y.size() != 2;
    for (const auto& [range, pen] : pieces(1)) line(range, pen, marks_all);
  }

  void points() const {
    for (const auto& [range, pen] : pieces(0)) {
      for (std::size_t i = range.begin; i < range.end && !curve_.spread.empty() && curve_.y.size() <= 2000; ++i)
        error_bar(i, points_[i].x, pen);
      canvas_.markers(spread_out({points_.data() + range.begin, points_.data() + range.end}, frame_.box), pen);
    }
  }

  /// A cross at the top of the frame wherever its numbers begin to fail, `shift` beside x.
  void failures(double shift) const {
    const Box& box = frame_.box;
    double free_from = box.left;
    for (std::size_t i = 0; i < curve_.y.size(); ++i) {
      const bool goes_on = curve_.mark == Mark::line && i != 0 && is_failed(curve_.y[i - 1]);
      if (!is_failed(curve_.y[i]) || goes_on) continue;
      const double x = frame_.across(curve_.x[i] + shift);
      if (!(x >= free_from && x <= box.right)) continue;
      const double width = canvas_.width_of("×");
      canvas_.text({std::min(x, box.right - width / 2), box.top + canvas_.metrics.line / 2}, "×",
                   {.anchor = Anchor::middle, .bold = true, .color = pen_.color});
      free_from = x + width;
    }
  }

  /// The bar at each x covers from `from` to `to` of it.
  void bars(double from, double to, Stack& stack) const {
    for (std::size_t i = 0; i < curve_.y.size(); ++i) {
      const double base = stack.add(curve_, i);
      const double left = frame_.across(curve_.x[i] + from);
      const double right = frame_.across(curve_.x[i] + to);
      bar(left, right, base, base + curve_.y[i]);
      if (!curve_.spread.empty()) error_bar(i, (left + right) / 2, {});
    }
    failures((from + to) / 2);
  }

  void bins() const {
    for (std::size_t i = 0; i < curve_.y.size(); ++i) bar(points_[i].x, frame_.across(curve_.x[i + 1]), 0, curve_.y[i]);
  }

 private:
  // The points before and after those that all runs reach, and then those. The first two take in `overlap` of the last.
  std::vector<std::pair<RowRange, Pen>> pieces(std::size_t overlap) const {
    const std::size_t size = points_.size();
    std::size_t begin = 0, end = size;
    while (begin < size && curve_.is_partial(begin)) ++begin;
    while (end > begin && curve_.is_partial(end - 1)) --end;
    Pen partial = pen_;
    partial.is_partial = true;
    std::vector<std::pair<RowRange, Pen>> all;
    if (begin != 0) all.emplace_back(RowRange{0, std::min(begin + overlap, size)}, partial);
    if (end != size) all.emplace_back(RowRange{end - overlap, size}, partial);
    all.emplace_back(RowRange{begin, end}, pen_);
    return all;
  }

  void band(std::size_t begin, std::size_t end, const Pen& pen) const {
    if (end - begin == 1 && pen.is_partial != curve_.is_partial(begin)) return;  // it is only where two pieces meet
    if (end - begin == 1 && curve_.y.size() <= 2000) return error_bar(begin, points_[begin].x, pen);
    std::vector<Point> upper;
    std::vector<Point> lower;
    for (std::size_t i = begin; i < end; ++i) {
      const Point high{points_[i].x, floored(curve_.y[i] + curve_.spread[i])};
      const Point low{points_[i].x, floored(curve_.y[i] - curve_.spread[i])};
      if (!upper.empty() && std::floor(upper.back().x) == std::floor(high.x)) {
        upper.back().y = std::min(upper.back().y, high.y);
        lower.back().y = std::max(lower.back().y, low.y);
      } else {
        upper.push_back(high);
        lower.push_back(low);
      }
    }
    if (upper.size() > 1) canvas_.band(thinned(upper, frame_.box), thinned(lower, frame_.box), pen);
  }

  // A gap that is narrower than a pixel cannot be seen, and is bridged, unless it is in a path.
  void line(RowRange range, const Pen& pen, bool marks_all) const {
    std::vector<Point> piece;
    std::vector<Point> marked;
    std::vector<std::vector<Point>> of_path;
    constexpr double path_column_width = 0.125;  // whole pixels would flatten the sides of an orbit
    const auto finish = [&] {
      if (piece.size() > 1 && curve_.is_path) of_path.push_back(thinned(piece, frame_.box, path_column_width));
      if (piece.size() > 1 && !curve_.is_path) canvas_.line(thinned(piece, frame_.box), pen);
      if (!pen.faint && (marks_all || piece.size() == 1)) marked.insert(marked.end(), piece.begin(), piece.end());
      piece.clear();
    };
    each_run(
        range, [&](std::size_t i) { return is_placed(i); },
        [&](std::size_t begin, std::size_t end) {
          if (!piece.empty() && (curve_.is_path || std::abs(points_[begin].x - piece.back().x) >= 0.5)) finish();
          piece.insert(piece.end(), points_.data() + begin, points_.data() + end);
        });
    finish();
    if (!of_path.empty()) canvas_.lines(of_path, pen);
    canvas_.markers(spread_out(marked, frame_.box), pen);
  }

  bool is_placed(std::size_t i) const { return !is_nan(points_[i].x + points_[i].y); }
  // On a log axis, 0 and less lie at the bottom.
  double floored(double y) const {
    const double down = frame_.down(y, curve_.right);
    if (!is_nan(down)) return down;
    return y > 0 ? frame_.box.top : frame_.box.bottom;
  }
  void bar(double left, double right, double from, double to) const {
    if (!is_finite(left + right + to) || from == to) return;
    canvas_.bar({left, std::min(floored(from), floored(to)), right, std::max(floored(from), floored(to))}, pen_,
                curve_.mark == Mark::bins);
  }
  void error_bar(std::size_t i, double x, const Pen& pen) const {
    constexpr double half_cap = 4;
    constexpr std::size_t most_capped = 60;
    if (!is_placed(i) || !(curve_.spread[i] > 0)) return;
    const std::array ends = {floored(curve_.y[i] - curve_.spread[i]), floored(curve_.y[i] + curve_.spread[i])};
    canvas_.line({{x, ends[0]}, {x, ends[1]}}, pen);
    if (curve_.mark != Mark::points || !canvas_.metrics.is_graphic || curve_.y.size() > most_capped) return;
    for (const double end : ends)
      canvas_.line({{x - half_cap, end}, {x + half_cap, end}}, {.color = pen.color, .faint = pen.is_partial});
  }

  const Curve& curve_;
  const Frame& frame_;
  Canvas& canvas_;
  Pen pen_;
  std::vector<Point> points_;
};

bool is_bar(const Curve& curve) { return curve.mark == Mark::bars || curve.mark == Mark::stacked_bars; }

void add_curve(Reach& reach, const Panel& panel, const Curve& curve, Stack& stack) {
  const std::size_t size = curve.y.size();
  if (curve.x.size() != size + (curve.mark == Mark::bins ? 1 : 0) ||
      (!curve.spread.empty() && curve.spread.size() != size))
    fail(Errc::wrong_shape, "the curve '{}' has {} x, {} y and {} spreads", curve.label, curve.x.size(), size,
         curve.spread.size());
  if (curve.role == CurveRole::formula) return;
  reach.placeless += curve.placeless;
  Extent& y = curve.right ? reach.right : reach.y;
  const bool log = (curve.right ? panel.right : panel.y).log;
  reach.has_right = reach.has_right || curve.right;
  for (const double x : curve.x) {
    for (const double side : {-0.5, 0.5}) reach.x.add(is_bar(curve) ? x + side : x);
  }
  if (is_bar(curve) || curve.mark == Mark::bins) y.add(0);
  for (std::size_t i = 0; i < size; ++i) {
    const double x = curve.x[i];
    const double value = stack.add(curve, i) + curve.y[i];
    if (is_nan(x) || is_nan(value) || (curve.mark == Mark::bins && value == 0)) continue;
    if (is_infinite(x) || is_infinite(value) || (log && value <= 0) ||
        (panel.x.log && panel.x.categories.empty() && x <= 0)) {
      ++reach.placeless;
      continue;
    }
    reach.has_data = true;
    const auto [least, most] =
        std::minmax({x, curve.x[i - (i != 0 ? 1 : 0)], curve.x[std::min(i + 1, curve.x.size() - 1)]});
    if ((panel.x.min && most < *panel.x.min) || (panel.x.max && least > *panel.x.max)) continue;
    y.add(value);
    if (log && curve.mark != Mark::line && curve.mark != Mark::points)
      y.add(value / 2);  // or the lowest bar would have no height
    if (curve.spread.empty()) continue;
    y.add(value + curve.spread[i]);
    if (!log || curve.spread[i] < 0.9 * value) y.add(value - curve.spread[i]);
  }
}

}  // namespace

bool is_heat(const Panel& panel) { return panel.heat.cell().size() == 1 && !panel.heat.empty(); }

Reach::Reach(const Panel& panel) {
  if (is_heat(panel)) {
    for (const double cell : View<double>(panel.heat.astype(DType::float64))) {
      right.add(cell);
      placeless += is_infinite(cell) || (panel.right.log && cell <= 0) ? 1 : 0;
    }
    has_right = true;
    has_data = !right.empty();
    return;
  }
  Stack stack;
  for (const Curve& curve : panel.curves) {
    const std::size_t before = placeless;
    add_curve(*this, panel, curve, stack);
    const auto are_its_points = [&](const Curve& other) {
      return other.mark == Mark::points && other.style == curve.style;
    };
    if (curve.role == CurveRole::unsmoothed ||
        (curve.role == CurveRole::fit && std::ranges::any_of(panel.curves, are_its_points)))
      placeless = before;  // counted there
  }
  for (const Reference& reference : panel.references) {
    Extent& extent = reference.vertical ? x : y;
    const bool whole = extent.whole;
    extent.add(reference.at);
    extent.whole = whole;
  }
}

Extent heights_of(const Panel& panel, const Curve& curve) {
  Reach reach;
  Stack stack;
  add_curve(reach, panel, curve, stack);
  return curve.right ? reach.right : reach.y;
}

Pen pen_of(const Panel& panel, const Curve& curve) {
  if (curve.role == CurveRole::formula) return {.dash = curve.style % dash_patterns};
  // One line over bars stands out best in the colour of the text.
  const auto no_bar = std::ranges::find_if_not(panel.curves, is_bar);
  const bool lone_line =
      curve.mark == Mark::line && no_bar != panel.curves.end() && std::all_of(no_bar + 1, panel.curves.end(), is_bar);
  if (lone_line && panel.curves.size() > 1 && curve.color.empty()) return {};
  const auto color = curve.color.empty() ? palette_color(curve.style) : parse_color(curve.color);
  if (!color) fail(std::errc::invalid_argument, "a colour is {}, not '{}'", color_choices, curve.color);
  return {color, curve.style, curve.dashed ? 1 : curve.style / palette_size % dash_patterns,
          curve.role == CurveRole::unsmoothed};
}

Pen reference_pen(std::size_t index) { return {.dash = 1 + index % 3}; }

void draw_curves(const Panel& panel, const Frame& frame, Canvas& canvas) {
  const auto side_by_side = static_cast<double>(std::ranges::count(panel.curves, Mark::bars, &Curve::mark));
  double bars_drawn = 0;
  Stack stack;
  for (const Curve& curve : panel.curves) {
    if (curve.mark == Mark::line && !curve.spread.empty()) CurvePainter(panel, curve, frame, canvas).band();
  }
  for (const Curve& curve : panel.curves) {
    // A terminal has no faint colours, and there the raw line would hide the smooth one.
    if (curve.role == CurveRole::unsmoothed && canvas.metrics.is_graphic)
      CurvePainter(panel, curve, frame, canvas).line();
    if (curve.role == CurveRole::formula) CurvePainter(panel, curve, frame, canvas).line();
  }
  for (const Curve& curve : panel.curves) {
    if (curve.role == CurveRole::unsmoothed || curve.role == CurveRole::formula) continue;
    const CurvePainter painter(panel, curve, frame, canvas);
    switch (curve.mark) {
      case Mark::line: painter.line(); break;
      case Mark::points: painter.points(); break;
      case Mark::bins: painter.bins(); break;
      case Mark::stacked_bars: painter.bars(-0.35, 0.35, stack); break;
      case Mark::bars:
        painter.bars(-0.4 + 0.8 * bars_drawn / side_by_side, -0.4 + 0.8 * (bars_drawn + 1) / side_by_side, stack);
        ++bars_drawn;
    }
    if (curve.role == CurveRole::data && !is_bar(curve)) painter.failures(0);
  }
  const Box& box = frame.box;
  for (std::size_t i = 0; i < panel.references.size(); ++i) {
    const bool vertical = panel.references[i].vertical;
    const double at = vertical ? frame.across(panel.references[i].at) : frame.down(panel.references[i].at);
    if (is_nan(at)) continue;
    canvas.line(
        {vertical ? Point{at, box.bottom} : Point{box.left, at}, vertical ? Point{at, box.top} : Point{box.right, at}},
        reference_pen(i));
  }
}

void draw_stops(const Panel& panel, const Frame& frame, Canvas& canvas) {
  const auto is_in_sight = [](double fraction) { return fraction >= 0 && fraction <= 1; };
  for (const Curve& curve : panel.curves) {
    for (const auto& [x, y] : curve.stops) {
      if (is_in_sight(frame.x.fraction(x)) && is_in_sight((curve.right ? frame.right : frame.y).fraction(y)))
        canvas.stop({frame.across(x), frame.down(y, curve.right)}, pen_of(panel, curve));
    }
  }
}

}  // namespace datafs::detail

#include "datafs/plot/detail/legend.hpp"

#include <algorithm>
#include <set>

#include "datafs/plot/detail/lettering.hpp"
#include "datafs/plot/detail/marks.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_entries = 21;

double sample_width(const Canvas& canvas) { return canvas.width_of("000"); }

std::string with_remark(const Curve& curve) {
  if (curve.label.empty() || curve.remark.empty()) return curve.label + curve.remark;
  return fmt::format("{} ({})", curve.label, curve.remark);
}

}  // namespace

Legend::Legend(const Panel& panel, const Canvas& canvas, double width) {
  std::set<std::string> labels;
  for (const Curve& curve : panel.curves) {
    if (curve.role == CurveRole::unsmoothed) continue;
    const std::string label = with_remark(curve);
    if (!label.empty() && labels.insert(label).second && labels.size() <= most_entries)
      entries_.push_back({label, curve.mark, pen_of(panel, curve)});
  }
  if (labels.size() > most_entries) entries_.push_back({fmt::format("and {} more", labels.size() - most_entries)});
  for (std::size_t i = 0; i < panel.references.size(); ++i) {
    if (!panel.references[i].label.empty())
      entries_.push_back({panel.references[i].label, Mark::line, reference_pen(i)});
  }
  const double before = sample_width(canvas) + canvas.metrics.gap;
  Point next;
  for (Entry& entry : entries_) {
    entry.lines = wrapped(entry.label, width - before, canvas);
    const double length = entry.lines.size() == 1 ? before + canvas.width_of(entry.lines.front()) : width;
    const bool is_long = 2 * length > width;  // such as a fit's, which is easier to compare at the start of a line
    if (next.x != 0 && (is_long || next.x + length > width)) next = {0, height_};
    entry.at = next;
    next.x += length + 2 * canvas.metrics.gap;
    height_ = next.y + static_cast<double>(entry.lines.size()) * canvas.metrics.line;
  }
}

void Legend::draw(Point corner, Canvas& canvas) const {
  const double line = canvas.metrics.line;
  for (const Entry& entry : entries_) {
    const Point start{corner.x + entry.at.x, corner.y + entry.at.y + line / 2};
    const Point end{start.x + sample_width(canvas), start.y};
    if (entry.mark == Mark::line) {
      canvas.line({start, end}, entry.pen);
    } else if (entry.mark == Mark::points) {
      canvas.markers({{(start.x + end.x) / 2, start.y}}, entry.pen);
    } else if (entry.mark) {
      const double half = canvas.metrics.is_graphic ? line / 3 : line / 2;
      canvas.bar({start.x, start.y - half, end.x, start.y + half}, entry.pen, entry.mark == Mark::bins);
    }
    draw_lines(entry.lines, {end.x + canvas.metrics.gap, start.y - line / 2}, {}, canvas);
  }
}

bool Legend::matches(const Legend& other) const {
  return std::ranges::equal(entries_, other.entries_, [](const Entry& a, const Entry& b) {
    return a.label == b.label && a.mark == b.mark && a.pen.color == b.pen.color && a.pen.dash == b.pen.dash;
  });
}

}  // namespace datafs::detail

#include "datafs/plot/detail/legend.hpp"

#include <algorithm>
#include <set>

#include "datafs/base/text.hpp"
#include "datafs/plot/detail/marks.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_entries = 21;

double sample_width(const Canvas& canvas) { return canvas.width_of("000"); }

}  // namespace

std::string fitted(std::string_view text, double width, const Canvas& canvas) {
  std::string whole = printable(text);
  if (canvas.width_of(whole) <= width) return whole;
  std::vector<std::size_t> starts;
  for (std::string_view rest = whole; !rest.empty(); take_code_point(rest))
    starts.push_back(whole.size() - rest.size());
  for (std::size_t kept = std::min<std::size_t>(starts.size() - 1, 400); kept > 1; --kept) {
    std::string shorter =
        whole.substr(0, starts[(kept + 1) / 2]) + "…" + whole.substr(starts[starts.size() - kept / 2]);
    if (canvas.width_of(shorter) <= width) return shorter;
  }
  return "…";
}

Legend::Legend(const Panel& panel, const Canvas& canvas, double width) {
  std::set<std::string_view> labels;
  for (const Curve& curve : panel.curves) {
    if (curve.role == CurveRole::unsmoothed) continue;
    if (!curve.label.empty() && labels.insert(curve.label).second && labels.size() <= most_entries)
      entries_.push_back({curve.label, curve.mark, pen_of(panel, curve)});
  }
  if (labels.size() > most_entries) entries_.push_back({fmt::format("and {} more", labels.size() - most_entries)});
  for (std::size_t i = 0; i < panel.references.size(); ++i) {
    if (!panel.references[i].label.empty())
      entries_.push_back({panel.references[i].label, Mark::line, reference_pen(i)});
  }
  const double before = sample_width(canvas) + canvas.metrics.gap;
  Point next;
  for (Entry& entry : entries_) {
    entry.label = fitted(entry.label, width - before, canvas);
    const double length = before + canvas.width_of(entry.label);
    if (next.x != 0 && next.x + length > width) next = {0, next.y + canvas.metrics.line};
    entry.at = next;
    next.x += length + 2 * canvas.metrics.gap;
    height_ = next.y + canvas.metrics.line;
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
    canvas.text({end.x + canvas.metrics.gap, start.y}, entry.label, {});
  }
}

bool Legend::matches(const Legend& other) const {
  return std::ranges::equal(entries_, other.entries_, [](const Entry& a, const Entry& b) {
    return a.label == b.label && a.mark == b.mark && a.pen.color == b.pen.color && a.pen.dash == b.pen.dash;
  });
}

}  // namespace datafs::detail

// Where panels, axes and text go.
#include <algorithm>

#include "datafs/plot/detail/legend.hpp"
#include "datafs/plot/detail/marks.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_panels = 60;
constexpr int slant = 40;

double widest(const std::vector<Tick>& ticks, const Canvas& canvas) {
  double width = 0;
  for (const Tick& tick : ticks) width = std::max(width, canvas.width_of(tick.text));
  return width;
}

// For the cells of a heat map.
Axis cell_axis(const Axis& axis, std::size_t cells) {
  return {.min = -0.5, .max = static_cast<double>(cells) - 0.5, .categories = axis.categories};
}

// Where there are both signs, the colours part at 0.
Axis color_axis(Axis axis, const Extent& cells) {
  if (cells.low < 0 && cells.high > 0 && !axis.log && !axis.min && !axis.max) {
    axis.floating_max =
        std::max({-cells.low, cells.high, axis.floating_max.value_or(0), -axis.floating_min.value_or(0)});
    axis.floating_min = -*axis.floating_max;
  }
  return axis;
}

class PanelLayout {
 public:
  PanelLayout(const Panel& panel, Canvas& canvas, double width, double height)
      : panel_(panel),
        canvas_(canvas),
        metrics_(canvas.metrics),
        reach_(panel),
        heat_(is_heat(panel)),
        height_(height) {
    const auto lines = static_cast<double>(panel.y.categories.size());
    if (heat_)
      height_ = std::clamp(lines * metrics_.line * (metrics_.is_graphic ? 2 : 1),
                           metrics_.is_graphic || lines == 0 ? height : 0, 3 * height);
    const auto ticks = static_cast<std::size_t>(height_ / metrics_.line / (metrics_.is_graphic ? 2.2 : 2));
    const std::size_t y_ticks = lines != 0 ? static_cast<std::size_t>(height_ / metrics_.line) : ticks;
    frame_.y = heat_ ? Scale(cell_axis(panel.y, panel.heat.rows()), {0, 0}, y_ticks, false)
                     : Scale(panel.y, reach_.y, y_ticks, true);
    frame_.y_runs_down = heat_;
    if (reach_.has_right)
      frame_.right = Scale(heat_ ? color_axis(panel.right, reach_.right) : panel.right, reach_.right, ticks, true);
    if (!heat_ && reach_.has_right && reach_.y.empty()) frame_.y.ticks.clear();
    for (Tick& tick : frame_.y.ticks) tick.text = fitted(tick.text, width / 3, canvas);
  }

  double left_margin() const { return widest(frame_.y.ticks, canvas_) + metrics_.gap * 2 + label_room(panel_.y); }
  double right_margin() const {
    if (!reach_.has_right) return canvas_.width_of("00");
    return color_scale_room() + widest(frame_.right.ticks, canvas_) + metrics_.gap * 2 + label_room(panel_.right);
  }

  /// Between `left` and `right`, with the frame in the margins given. Returns where it ends.
  double draw(double left, double right, double top, double left_margin, double right_margin) {
    const auto snapped = [&](double x) { return std::ceil(x / metrics_.cell) * metrics_.cell; };
    Box& box = frame_.box;
    box.left = snapped(left + left_margin);
    box.right = std::max(snapped(right - right_margin - metrics_.cell + 1), box.left + metrics_.cell);
    box.top = top + metrics_.line + metrics_.leading;
    box.bottom = box.top + height_;
    scale_x(left);
    draw_heading(left, right, top + metrics_.line / 2);
    draw_side(Side::left, box, left + left_margin - this->left_margin());
    const double end = draw_bottom(left, right);
    if (reach_.has_right) {
      Box beside = box;
      beside.right += color_scale_room();
      if (heat_)
        draw_color_scale(frame_, {beside.right - 2 * metrics_.gap, box.top, beside.right, box.bottom}, canvas_);
      draw_side(Side::right, beside, box.right + this->right_margin());
    }
    canvas_.enter(frame_);
    if (heat_) {
      draw_heat(panel_, frame_, canvas_);
    } else {
      draw_curves(panel_, frame_, canvas_);
    }
    canvas_.leave();
    if (!reach_.has_data)
      canvas_.text({box.left + box.width() / 2, box.top + box.height() * 0.45}, "no data",
                   {.anchor = Anchor::middle, .faint = true});
    return end;
  }

 private:
  double label_room(const Axis& axis) const {
    return metrics_.is_graphic && !axis.label.empty() ? metrics_.line + metrics_.gap : 0;
  }
  double color_scale_room() const { return heat_ ? 4 * metrics_.gap : 0; }

  // With as many ticks as there is room to label.
  void scale_x(double left) {
    const Axis axis = heat_ ? cell_axis(panel_.x, panel_.heat.cell_size()) : panel_.x;
    const Extent data = heat_ ? Extent{0, 0} : reach_.x;
    const double width = frame_.box.width();
    if (axis.categories.empty()) {
      const bool has_points =
          std::ranges::count(panel_.curves, Mark::points, &Curve::mark) != 0 || !panel_.references.empty();
      for (auto most = static_cast<std::size_t>(width / canvas_.width_of("00000000")) + 1;; --most) {
        frame_.x = Scale(axis, data, most, has_points);
        if (most <= 2 || widest(frame_.x.ticks, canvas_) + 2 * metrics_.gap <= least_spacing()) return;
      }
    }
    const double room = metrics_.is_graphic ? 1.4 * metrics_.line : canvas_.width_of("00000");
    frame_.x = Scale(axis, data, static_cast<std::size_t>(width / room), false);
    slanted_ = metrics_.is_graphic && widest(frame_.x.ticks, canvas_) + metrics_.gap > least_spacing();
    for (Tick& tick : frame_.x.ticks) {
      const double slanted_room =
          std::min((frame_.across(tick.at) - left - metrics_.gap) / std::cos(slant * M_PI / 180), 11 * metrics_.line);
      tick.text = fitted(tick.text, slanted_ ? slanted_room : least_spacing() - metrics_.gap, canvas_);
    }
  }

  double least_spacing() const {
    double least = frame_.box.width();
    const std::vector<Tick>& ticks = frame_.x.ticks;
    for (std::size_t i = 1; i < ticks.size(); ++i)
      least = std::min(least, frame_.across(ticks[i].at) - frame_.across(ticks[i - 1].at));
    return least;
  }

  // The note; and where text cannot be turned, the labels of the y axes.
  void draw_heading(double left, double right, double y) const {
    std::string note = panel_.note;
    const auto add = [&](const std::string& more) { note += note.empty() ? more : "; " + more; };
    if (reach_.placeless != 0) add(not_drawn(reach_.placeless));
    if (is_condensed(panel_, frame_.box, canvas_)) add("each block shows its most extreme cell");
    double room = frame_.box.right - left;
    if (!metrics_.is_graphic) {
      const bool both = !panel_.y.label.empty() && !panel_.right.label.empty();
      const std::string label = fitted(panel_.y.label + (both ? " | " : "") + panel_.right.label,
                                       (right - left) / (note.empty() ? 1 : 2), canvas_);
      canvas_.text({left, y}, label, {.bold = true});
      room -= canvas_.width_of(label) + metrics_.gap;
    }
    if (!note.empty())
      canvas_.text({frame_.box.right, y}, fitted(note, room, canvas_), {.anchor = Anchor::end, .faint = true});
  }

  // `outside` is where the margin ends.
  void draw_side(Side side, const Box& box, double outside) const {
    const bool right = side == Side::right;
    const Scale& scale = right ? frame_.right : frame_.y;
    std::vector<double> places;
    for (const Tick& tick : scale.ticks) {
      const double y = right ? box.bottom - scale.fraction(tick.at) * box.height() : frame_.down(tick.at);
      places.push_back(metrics_.is_graphic ? y : std::min(y, box.bottom - 1));
      canvas_.text({right ? box.right + 1.5 * metrics_.gap : box.left - 1.5 * metrics_.gap, places.back()}, tick.text,
                   {.anchor = right ? Anchor::start : Anchor::end});
    }
    canvas_.axis(box, side, places, !heat_ && !right);
    const std::string& label = (right ? panel_.right : panel_.y).label;
    if (!metrics_.is_graphic || label.empty()) return;
    canvas_.text({outside + (right ? -0.5 : 0.5) * metrics_.line, box.top + box.height() / 2},
                 fitted(label, box.height() + 2 * metrics_.line, canvas_), {.anchor = Anchor::middle, .angle = 90});
  }

  double draw_bottom(double left, double right) const {
    const Box& box = frame_.box;
    double y = box.bottom + (metrics_.is_graphic ? metrics_.leading : metrics_.line);
    std::vector<double> places;
    for (const Tick& tick : frame_.x.ticks) {
      places.push_back(frame_.across(tick.at));
      const double half = std::min(canvas_.width_of(tick.text), right - left) / 2;
      const double x = slanted_ ? places.back() + 3 : std::clamp(places.back(), left + half, right - half);
      canvas_.text({x, y + metrics_.line / 2}, tick.text,
                   {.anchor = slanted_ ? Anchor::end : Anchor::middle, .angle = slanted_ ? slant : 0});
    }
    canvas_.axis(box, Side::bottom, places, false);
    y += metrics_.line + (slanted_ ? widest(frame_.x.ticks, canvas_) * std::sin(slant * M_PI / 180) : 0);
    if (panel_.x.label.empty()) return y;
    y += metrics_.leading / 2;
    canvas_.text({box.left + box.width() / 2, y + metrics_.line / 2}, fitted(panel_.x.label, box.width(), canvas_),
                 {.anchor = Anchor::middle});
    return y + metrics_.line;
  }

  const Panel& panel_;
  Canvas& canvas_;
  const Canvas::Metrics& metrics_;
  Reach reach_;
  bool heat_;
  double height_;
  Frame frame_;
  bool slanted_ = false;
};

// Panels side by side, with their legends above them unless one serves for all.
double draw_row(std::span<const Panel> panels, std::span<PanelLayout> layouts, Canvas& canvas, const Box& first,
                const Box& margins, bool legends) {
  const double pitch = first.width() + 3 * canvas.metrics.gap;
  double legend_height = 0;
  for (std::size_t i = 0; i < panels.size() && legends; ++i) {
    const double indent = canvas.metrics.is_graphic ? margins.left : 0;
    const Legend legend(panels[i], canvas, first.width() - indent);
    legend.draw({first.left + pitch * static_cast<double>(i) + indent, first.top}, canvas);
    legend_height = std::max(legend_height, legend.height());
  }
  double end = 0;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const double shift = pitch * static_cast<double>(i);
    end = std::max(end, layouts[i].draw(first.left + shift, first.right + shift, first.top + legend_height,
                                        margins.left, margins.right));
  }
  return end;
}

}  // namespace

double draw(const Plot& plot, Canvas& canvas, double width, double frame_height) {
  const Canvas::Metrics& metrics = canvas.metrics;
  static const std::vector<Panel> one_empty(1);
  const std::span<const Panel> panels =
      plot.panels.empty() ? one_empty : std::span(plot.panels).first(std::min(plot.panels.size(), most_panels));
  const double border = 2 * metrics.leading;
  const double inner = width - 2 * border;
  const auto fitting = static_cast<std::size_t>(inner / canvas.width_of(std::string(46, '0')));
  const std::size_t across = panels.size() < 3 ? 1 : std::clamp<std::size_t>(fitting, 1, panels.size() < 5 ? 2 : 3);
  const double each =
      std::floor((inner + 3 * metrics.gap) / static_cast<double>(across) / metrics.cell) * metrics.cell -
      3 * metrics.gap;
  if (frame_height == 0)
    frame_height = metrics.line * (panels.size() == 1 ? 18 : 12) * (metrics.is_graphic ? 1 : 5.0 / 6);

  double y = border;
  if (!plot.title.empty()) {
    canvas.text({width / 2, y + metrics.line / 2}, fitted(plot.title, inner / (metrics.is_graphic ? 1.25 : 1), canvas),
                {.anchor = Anchor::middle, .bold = true});
    y += metrics.line + metrics.leading;
  }
  std::vector<PanelLayout> layouts;
  layouts.reserve(panels.size());
  Box margins;
  for (const Panel& panel : panels) {
    const PanelLayout& layout = layouts.emplace_back(panel, canvas, each, frame_height);
    margins.left = std::max(margins.left, layout.left_margin());
    margins.right = std::max(margins.right, layout.right_margin());
  }
  const Legend legend(panels.front(), canvas, inner - margins.left);
  const bool shared = std::ranges::all_of(
      panels, [&](const Panel& panel) { return legend.matches(Legend(panel, canvas, inner - margins.left)); });
  if (shared) {
    legend.draw({border + margins.left, y}, canvas);
    y += legend.height();
  }
  for (std::size_t i = 0; i < panels.size(); i += across) {
    const std::size_t count = std::min(across, panels.size() - i);
    y = (i + across < panels.size() ? 2 : 1) * metrics.leading + draw_row(panels.subspan(i, count),
                                                                          std::span(layouts).subspan(i, count), canvas,
                                                                          {border, y, border + each}, margins, !shared);
  }
  if (plot.panels.size() > panels.size()) {
    const std::string more =
        fmt::format("{} more panels are left out; choose columns", plot.panels.size() - panels.size());
    canvas.text({border, y + metrics.line / 2}, fitted(more, inner, canvas), {.faint = true});
    y += metrics.line;
  }
  return y + metrics.leading;
}

}  // namespace datafs::detail

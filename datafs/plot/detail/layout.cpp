// Where panels, axes and text go.
#include <algorithm>

#include "datafs/plot/detail/legend.hpp"
#include "datafs/plot/detail/lettering.hpp"
#include "datafs/plot/detail/marks.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_panels = 60;
constexpr std::size_t least_panels_for_two_columns = 3;
constexpr std::size_t least_panels_for_three_columns = 5;
constexpr double most_heat_map_stretch = 3;  // of the frame's height, to give each line its label
constexpr double most_square_growth = 2;     // of the frame's height, to fill the width at one scale
constexpr double frame_share = 0.8;          // of a panel's width, roughly, until the margins are known
constexpr double path_margin = 1.06;         // of the span of a path at one scale, whose axes have no round ends
constexpr double least_square_map = 6;       // in lines, along either side; a thinner one is stretched
constexpr double least_filling_frame = 7;    // in lines; a picture overflows its room before its frames get lower
constexpr double y_ticks_to_a_width = 3;     // a y tick's text is cut to fit so many times across the panel
constexpr double height_of_no_data = 0.45;   // of the frame, which keeps the words off the middle grid line

// In digits.
constexpr std::size_t least_panel_width = 46;
constexpr std::size_t width_per_number_tick = 8;
constexpr std::size_t width_per_upright_category = 5;
constexpr std::size_t bare_right_margin = 2;

// In `Metrics::gap`.
constexpr double between_panels = 3;
constexpr double from_axis_to_ticks = 1.5;
constexpr double color_scale_width = 2;

// Category names that do not fit side by side are slanted.
constexpr int slant_degrees = 40;
constexpr double slant_radians = slant_degrees * M_PI / 180;
constexpr double lines_per_slanted_category = 1.4;
constexpr double longest_slanted_name = 11;  // in lines
constexpr double slanted_name_shift = 3;     // which puts the name's end below its tick

// What differs between a picture and a terminal. Heights are in lines of text.
struct Proportions {
  double lone_frame_height;
  double frame_height;
  double height_per_y_tick;
  double height_per_heat_line;
  double title_size;  // against other text
};

Proportions proportions_of(const Canvas& canvas) {
  return canvas.metrics.is_graphic ? Proportions{.lone_frame_height = 18,
                                                 .frame_height = 12,
                                                 .height_per_y_tick = 2.2,
                                                 .height_per_heat_line = 2,
                                                 .title_size = 1.25}
                                   : Proportions{.lone_frame_height = 15,
                                                 .frame_height = 10,
                                                 .height_per_y_tick = 2,
                                                 .height_per_heat_line = 1,
                                                 .title_size = 1};
}

double width_of_digits(std::size_t count, const Canvas& canvas) { return canvas.width_of(std::string(count, '0')); }

double widest(const std::vector<Tick>& ticks, const Canvas& canvas) {
  double width = 0;
  for (const Tick& tick : ticks) width = std::max(width, canvas.width_of(tick.text));
  return width;
}

// For the cells of a heat map. An outer cell whose edge has no place, such as infinity, gets an average cell's room.
Axis cell_axis(const Axis& axis, const std::optional<CellPlaces>& places, std::size_t cells) {
  if (!places) {
    return {.min = axis.min,
            .max = axis.max,
            .floating_min = -0.5,
            .floating_max = static_cast<double>(cells) - 0.5,
            .categories = axis.categories};
  }
  Extent edges;
  for (std::size_t i = 0; i <= cells; ++i) edges.add(places->edge(i));
  const double low = axis.log ? edges.least_positive : edges.low;
  const auto beyond = [&](double from, double to) {
    const double part = 1 + 1 / static_cast<double>(cells);
    return axis.log ? from * std::pow(to / from, part) : std::lerp(from, to, part);
  };
  return {.min = axis.min,
          .max = axis.max,
          .floating_min = places->edge(0) < low ? beyond(edges.high, low) : low,
          .floating_max = places->edge(cells) > edges.high ? beyond(low, edges.high) : edges.high,
          .log = axis.log};
}

// Cells that are only numbered, or counted in whole numbers, have ticks at whole numbers.
Extent cell_extent(const std::optional<CellPlaces>& places) {
  if (!places) return {.low = 0, .high = 0};
  const auto is_whole = [](double x) { return x == std::floor(x); };
  return {.whole = !places->counters.empty() && std::ranges::all_of(places->counters, is_whole)};
}

double span_of(const Scale& scale) { return scale.high - scale.low; }
double span_of(const Axis& axis, const Extent& data) { return span_of(Scale(axis, data, 2, false)); }

// So that it is at least `span` long, unless it has a fixed end.
void widen(Axis& axis, const Extent& data, double span) {
  const Scale scale(axis, data, 2, false);
  if (axis.min || axis.max || !is_finite(span)) return;
  const double more = std::max(span - span_of(scale), 0.0) / 2;
  axis.floating_min = scale.low - more;
  axis.floating_max = scale.high + more;
}

// Where there are both signs, the colours part at 0.
Axis color_axis(Axis axis, Extent cells) {
  for (const auto& end : {axis.floating_min, axis.floating_max}) cells.add(end.value_or(NAN));
  if (cells.low < 0 && cells.high > 0 && !axis.log && !axis.min && !axis.max) {
    axis.floating_max =
        std::max({-cells.low, cells.high, axis.floating_max.value_or(0), -axis.floating_min.value_or(0)});
    axis.floating_min = -*axis.floating_max;
  }
  return axis;
}

class PanelLayout {
 public:
  /// The frame has that `height`. One whose axes have one scale may grow to `tallest`.
  PanelLayout(const Panel& panel, Canvas& canvas, double width, double height, double tallest)
      : panel_(panel),
        canvas_(canvas),
        metrics_(canvas.metrics),
        reach_(panel),
        heat_(is_heat(panel)),
        height_(height),
        x_(heat_ ? cell_axis(panel.x, panel.heat_x, panel.heat.cell_size()) : panel.x),
        y_(heat_ ? cell_axis(panel.y, panel.heat_y, panel.heat.rows()) : panel.y) {
    if (heat_) reach_.x = cell_extent(panel.heat_x);
    if (heat_) reach_.y = cell_extent(panel.heat_y);
    const auto lines = static_cast<double>(panel.y.categories.size());
    const Proportions proportions = proportions_of(canvas);
    if (heat_) {
      const double least = metrics_.is_graphic || lines == 0 ? height : 0;
      height_ =
          std::clamp(lines * metrics_.line * proportions.height_per_heat_line, least, most_heat_map_stretch * height);
    }
    if (panel.square && !x_.log && !y_.log && reach_.has_data)
      plan_one_scale(heat_ ? width : frame_share * width, tallest);
    const auto ticks = static_cast<std::size_t>(height_ / metrics_.line / proportions.height_per_y_tick);
    const std::size_t y_ticks = lines != 0 ? static_cast<std::size_t>(height_ / metrics_.line) : ticks;
    frame_.y = Scale(y_, reach_.y, y_ticks, !heat_ && !has_one_scale_);
    frame_.is_heat = heat_;
    frame_.y_runs_down = heat_ && (!panel.heat_y || !panel.heat_y->counters.empty());
    if (reach_.has_right)
      frame_.right = Scale(heat_ ? color_axis(panel.right, reach_.right) : panel.right, reach_.right, ticks, true);
    if (!heat_ && reach_.has_right && reach_.y.empty()) frame_.y.ticks.clear();
    for (Tick& tick : frame_.y.ticks) tick.text = fitted(tick.text, width / y_ticks_to_a_width, canvas);
  }

  double left_margin() const { return widest(frame_.y.ticks, canvas_) + metrics_.gap * 2 + label_room(panel_.y); }
  double right_margin() const {
    if (!reach_.has_right) return width_of_digits(bare_right_margin, canvas_);
    return color_scale_room() + widest(frame_.right.ticks, canvas_) + metrics_.gap * 2 + label_room(panel_.right);
  }

  /// Puts the frame between `left` and `right`, in the margins given. Returns how many lines its heading needs.
  std::size_t place(double left, double right, double left_margin, double right_margin) {
    const auto snapped = [&](double x) { return std::ceil(x / metrics_.cell) * metrics_.cell; };
    Box& box = frame_.box;
    box.left = snapped(left + left_margin);
    box.right = std::max(snapped(right - right_margin - metrics_.cell + 1), box.left + metrics_.cell);
    box.bottom = height_;
    if (has_one_scale_) give_one_scale(box);
    scale_x(left);
    write_heading(left, right);
    return std::max<std::size_t>(note_.size(), 1);
  }

  /// Where it was placed, with its frame below so many lines. Returns where it ends.
  double draw(double left, double right, double top, std::size_t heading_lines) {
    Box& box = frame_.box;
    box.top = top + static_cast<double>(heading_lines) * metrics_.line + metrics_.leading;
    box.bottom += box.top;
    draw_heading(left, top);
    draw_side(Side::left, box, box.left - left_margin());
    const double end = draw_bottom(left, right);
    if (reach_.has_right) {
      Box beside = box;
      beside.right += color_scale_room();
      if (heat_)
        draw_color_scale(frame_, {beside.right - color_scale_width * metrics_.gap, box.top, beside.right, box.bottom},
                         canvas_);
      draw_side(Side::right, beside, box.right + right_margin());
    }
    return end;
  }

  /// After `draw`, what is within the frame.
  void fill() const {
    canvas_.enter(frame_);
    if (heat_) {
      draw_heat(panel_, frame_, canvas_);
    } else {
      draw_curves(panel_, frame_, canvas_);
    }
    canvas_.leave();
    draw_stops(panel_, frame_, canvas_);
    const Box& box = frame_.box;
    if (!reach_.has_data)
      canvas_.text({box.left + box.width() / 2, box.top + box.height() * height_of_no_data}, "no data",
                   {.anchor = Anchor::middle, .faint = true});
  }

 private:
  // Chooses the height for a frame of about that width.
  void plan_one_scale(double width, double tallest) {
    const double aspect = span_of(y_, reach_.y) / span_of(x_, reach_.x);
    if (!is_finite(aspect) || aspect <= 0) return;
    if (!heat_) {
      has_one_scale_ = true;
      height_ = std::floor(std::clamp(width * aspect, height_, tallest) / metrics_.line) * metrics_.line;
      widen(y_, reach_.y, path_margin * std::max(span_of(y_, reach_.y), span_of(x_, reach_.x) * height_ / width));
      return;
    }
    const double height = std::min(width * aspect, tallest);
    has_one_scale_ = metrics_.is_graphic && std::min(height, height / aspect) >= least_square_map * metrics_.line;
    if (has_one_scale_) height_ = height;
  }

  // The x axis of curves grows to fill the frame. Where it cannot, the frame shrinks about its middle, though not to a
  // sliver, as a zoom would make it.
  void give_one_scale(Box& box) {
    if (!heat_) widen(x_, reach_.x, span_of(frame_.y) * box.width() / box.height());
    const double aspect = span_of(frame_.y) / span_of(x_, reach_.x);
    const double width = std::min(box.width(), box.height() / aspect), height = width * aspect;
    if (!heat_ && (3 * width < box.width() || 3 * height < box.height())) return;
    const auto snapped = [&](double length, double unit) {
      return metrics_.is_graphic ? length : std::round(length / unit) * unit;
    };
    box.left += snapped((box.width() - width) / 2, metrics_.cell);
    box.right = std::min(box.right, box.left + snapped(width, metrics_.cell));
    box.bottom = box.top + snapped(height, metrics_.line);
  }

  double label_room(const Axis& axis) const {
    return metrics_.is_graphic && !axis.label.empty() ? metrics_.line + metrics_.gap : 0;
  }
  double color_scale_room() const { return heat_ ? 2 * color_scale_width * metrics_.gap : 0; }

  // With as many ticks as there is room to label.
  void scale_x(double left) {
    const double width = frame_.box.width();
    if (x_.categories.empty()) {
      const bool has_points =
          std::ranges::count(panel_.curves, Mark::points, &Curve::mark) != 0 || !panel_.references.empty();
      for (auto most = static_cast<std::size_t>(width / width_of_digits(width_per_number_tick, canvas_)) + 1;; --most) {
        frame_.x = Scale(x_, reach_.x, most, has_points && !heat_ && !has_one_scale_);
        if (most <= 2 || widest(frame_.x.ticks, canvas_) + 2 * metrics_.gap <= least_spacing()) return;
      }
    }
    const double room = metrics_.is_graphic ? lines_per_slanted_category * metrics_.line
                                            : width_of_digits(width_per_upright_category, canvas_);
    frame_.x = Scale(x_, reach_.x, static_cast<std::size_t>(width / room), false);
    slanted_ = metrics_.is_graphic && widest(frame_.x.ticks, canvas_) + metrics_.gap > least_spacing();
    for (Tick& tick : frame_.x.ticks) {
      const double slanted_room = std::min((frame_.across(tick.at) - left - metrics_.gap) / std::cos(slant_radians),
                                           longest_slanted_name * metrics_.line);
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
  void write_heading(double left, double right) {
    std::string note = panel_.note;
    const auto add = [&](const std::string& more) { note += note.empty() ? more : "; " + more; };
    if (reach_.placeless != 0) add(not_drawn(reach_.placeless));
    if (is_condensed(panel_, frame_, canvas_)) add("each block shows its most extreme cell");
    if (!metrics_.is_graphic) {
      const bool both = !panel_.y.label.empty() && !panel_.right.label.empty();
      label_ = fitted(panel_.y.label + (both ? " | " : "") + panel_.right.label, right - left, canvas_);
    }
    note_ =
        wrapped(note, frame_.box.right - left, canvas_, label_.empty() ? 0 : canvas_.width_of(label_) + metrics_.gap);
  }

  void draw_heading(double left, double top) const {
    if (!metrics_.is_graphic) canvas_.text({left, top + metrics_.line / 2}, label_, {.bold = true});
    draw_lines(note_, {frame_.box.right, top}, {.anchor = Anchor::end, .faint = true}, canvas_);
  }

  // `outside` is where the margin ends.
  void draw_side(Side side, const Box& box, double outside) const {
    const bool right = side == Side::right;
    const Scale& scale = right ? frame_.right : frame_.y;
    std::vector<double> places;
    for (const Tick& tick : scale.ticks) {
      const double y = right ? box.bottom - scale.fraction(tick.at) * box.height() : frame_.down(tick.at);
      places.push_back(metrics_.is_graphic ? y : std::min(y, box.bottom - 1));
      const double offset = from_axis_to_ticks * metrics_.gap;
      canvas_.text({right ? box.right + offset : box.left - offset, places.back()}, tick.text,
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
      const double x =
          slanted_ ? places.back() + slanted_name_shift : std::clamp(places.back(), left + half, right - half);
      canvas_.text({x, y + metrics_.line / 2}, tick.text,
                   {.anchor = slanted_ ? Anchor::end : Anchor::middle, .angle = slanted_ ? slant_degrees : 0});
    }
    canvas_.axis(box, Side::bottom, places, false);
    y += metrics_.line + (slanted_ ? widest(frame_.x.ticks, canvas_) * std::sin(slant_radians) : 0);
    if (panel_.x.label.empty()) return y;
    return draw_lines(wrapped(panel_.x.label, box.width(), canvas_),
                      {box.left + box.width() / 2, y + metrics_.leading / 2}, {.anchor = Anchor::middle}, canvas_);
  }

  const Panel& panel_;
  Canvas& canvas_;
  const Canvas::Metrics& metrics_;
  Reach reach_;
  bool heat_;
  double height_;
  Axis x_, y_;
  Frame frame_;
  bool has_one_scale_ = false;
  bool slanted_ = false;
  std::string label_;
  std::vector<std::string> note_;
};

std::size_t panels_across(std::size_t panels, double width, const Canvas& canvas) {
  if (panels < least_panels_for_two_columns) return 1;
  const auto fitting = static_cast<std::size_t>(width / width_of_digits(least_panel_width, canvas));
  return std::clamp<std::size_t>(fitting, 1, panels < least_panels_for_three_columns ? 2 : 3);
}

// Panels side by side, with their legends above them unless one serves for all.
double draw_row(std::span<const Panel> panels, std::span<PanelLayout> layouts, Canvas& canvas, const Box& first,
                const Box& margins, bool legends) {
  const double pitch = first.width() + between_panels * canvas.metrics.gap;
  double legend_height = 0;
  for (std::size_t i = 0; i < panels.size() && legends; ++i) {
    const double indent = canvas.metrics.is_graphic ? margins.left : 0;
    const Legend legend(panels[i], canvas, first.width() - indent);
    legend.draw({first.left + pitch * static_cast<double>(i) + indent, first.top}, canvas);
    legend_height = std::max(legend_height, legend.height());
  }
  std::size_t heading_lines = 0;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const double shift = pitch * static_cast<double>(i);
    heading_lines =
        std::max(heading_lines, layouts[i].place(first.left + shift, first.right + shift, margins.left, margins.right));
  }
  double end = 0;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const double shift = pitch * static_cast<double>(i);
    end = std::max(end,
                   layouts[i].draw(first.left + shift, first.right + shift, first.top + legend_height, heading_lines));
  }
  return end;
}

// All of a picture but what is within its frames.
struct Sketch {
  std::vector<PanelLayout> layouts;
  std::size_t rows = 0;
  double height = 0;
};

Sketch sketch_of(const Plot& plot, Canvas& canvas, double width, double frame_height) {
  const Canvas::Metrics& metrics = canvas.metrics;
  static const std::vector<Panel> one_empty(1);
  const std::span<const Panel> panels =
      plot.panels.empty() ? one_empty : std::span(plot.panels).first(std::min(plot.panels.size(), most_panels));
  const double border = 2 * metrics.leading;
  const double inner = width - 2 * border;
  const std::size_t across = panels_across(panels.size(), inner, canvas);
  const double spacing = between_panels * metrics.gap;
  const double each =
      std::floor((inner + spacing) / static_cast<double>(across) / metrics.cell) * metrics.cell - spacing;
  const Proportions proportions = proportions_of(canvas);
  const double growth = frame_height == 0 && metrics.is_graphic ? most_square_growth : 1;
  if (frame_height == 0)
    frame_height = metrics.line * (panels.size() == 1 ? proportions.lone_frame_height : proportions.frame_height);

  double y = border;
  if (!plot.title.empty()) {
    y = metrics.leading + draw_lines(wrapped(plot.title, inner / proportions.title_size, canvas), {width / 2, y},
                                     {.anchor = Anchor::middle, .bold = true}, canvas);
  }
  std::vector<PanelLayout> layouts;
  layouts.reserve(panels.size());
  Box margins;
  for (const Panel& panel : panels) {
    const PanelLayout& layout = layouts.emplace_back(panel, canvas, each, frame_height, growth * frame_height);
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
    const Box first{border, y, border + each};
    const double end =
        draw_row(panels.subspan(i, count), std::span(layouts).subspan(i, count), canvas, first, margins, !shared);
    const bool is_last = i + count == panels.size();
    y = end + (is_last ? 1 : 2) * metrics.leading;
  }
  if (plot.panels.size() > panels.size()) {
    const std::string more =
        fmt::format("{} more panels are left out; choose columns", plot.panels.size() - panels.size());
    y = draw_lines(wrapped(more, inner, canvas), {border, y}, {.faint = true}, canvas);
  }
  return {std::move(layouts), (panels.size() + across - 1) / across, y + metrics.leading};
}

}  // namespace

double draw(const Plot& plot, Canvas& canvas, double width, double frame_height) {
  const Sketch sketch = sketch_of(plot, canvas, width, frame_height);
  for (const PanelLayout& layout : sketch.layouts) layout.fill();
  return sketch.height;
}

// A frame of curves is as high as it is told, so one sketch settles that. Maps have wishes of their own.
double frame_height_to_fill(const Plot& plot, Canvas& canvas, double width, double room) {
  const double least = least_filling_frame * canvas.metrics.line;
  const bool has_maps =
      std::ranges::any_of(plot.panels, [](const Panel& panel) { return is_heat(panel) || panel.square; });
  double height = least;
  for (int sketches = has_maps ? 3 : 1; sketches != 0; --sketches) {
    const Sketch sketch = sketch_of(plot, canvas, width, height);
    height = std::max(height + std::floor((room - sketch.height) / static_cast<double>(sketch.rows)), least);
  }
  return height;
}

}  // namespace datafs::detail

// Where panels, axes and text go.
#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/plot/detail/legend.hpp"
#include "datafs/plot/detail/marks.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_panels = 60;
constexpr std::size_t least_panels_for_two_columns = 3;
constexpr std::size_t least_panels_for_three_columns = 5;
constexpr double most_heat_map_stretch = 3;  // of the frame's height, to give each line its label
constexpr double least_square_map = 6;       // in lines, along either side; a thinner one is stretched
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

// For the cells of a heat map.
Axis cell_axis(const Axis& axis, const std::optional<CellPlaces>& places, std::size_t cells) {
  const double end = static_cast<double>(cells) - 0.5;
  if (places) return {.min = places->at(-0.5), .max = places->at(end)};
  return {.min = -0.5, .max = end, .categories = axis.categories};
}

// Cells that are only numbered have ticks at whole numbers.
Extent cell_extent(const std::optional<CellPlaces>& places) { return {.low = 0, .high = 0, .whole = !places}; }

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

// In lines that end between its remarks if they can, and else between words. The first has `first_width`.
std::vector<std::string> wrapped(std::string_view note, double first_width, double width, const Canvas& canvas) {
  constexpr std::size_t most_lines = 6;
  std::vector<std::string> lines;
  while (!note.empty()) {
    const double room = lines.empty() ? first_width : width;
    const auto last_that_fits = [&](std::string_view mark) {
      std::size_t found = 0;
      for (std::size_t at = note.find(mark); at != std::string_view::npos; at = note.find(mark, at + 1)) {
        if (canvas.width_of(printable(note.substr(0, at + mark.size() - 1))) > room) break;
        found = at + mark.size();
      }
      return found;
    };
    std::size_t end = 0;
    if (canvas.width_of(printable(note)) > room && lines.size() + 1 < most_lines) {
      end = last_that_fits("; ");
      if (end == 0) end = last_that_fits(" ");
    }
    lines.push_back(fitted(end == 0 ? note : note.substr(0, end - 1), room, canvas));
    note.remove_prefix(end == 0 ? note.size() : end);
  }
  return lines;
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
    const Proportions proportions = proportions_of(canvas);
    if (heat_) {
      const double least = metrics_.is_graphic || lines == 0 ? height : 0;
      height_ =
          std::clamp(lines * metrics_.line * proportions.height_per_heat_line, least, most_heat_map_stretch * height);
    }
    const auto ticks = static_cast<std::size_t>(height_ / metrics_.line / proportions.height_per_y_tick);
    const std::size_t y_ticks = lines != 0 ? static_cast<std::size_t>(height_ / metrics_.line) : ticks;
    frame_.y =
        heat_ ? Scale(cell_axis(panel.y, panel.heat_y, panel.heat.rows()), cell_extent(panel.heat_y), y_ticks, false)
              : Scale(panel.y, reach_.y, y_ticks, true);
    frame_.y_runs_down = heat_ && !panel.heat_y;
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
    if (is_square()) make_cells_square(box);
    scale_x(left);
    write_heading(left, right);
    return std::max<std::size_t>(note_.size(), 1);
  }

  /// Where it was placed, with its frame below so many lines. Returns where it ends.
  double draw(double left, double right, double top, double left_margin, std::size_t heading_lines) {
    Box& box = frame_.box;
    box.top = top + static_cast<double>(heading_lines) * metrics_.line + metrics_.leading;
    box.bottom += box.top;
    draw_heading(left, top + metrics_.line / 2);
    draw_side(Side::left, box, left + left_margin - this->left_margin());
    const double end = draw_bottom(left, right);
    if (reach_.has_right) {
      Box beside = box;
      beside.right += color_scale_room();
      if (heat_)
        draw_color_scale(frame_, {beside.right - color_scale_width * metrics_.gap, box.top, beside.right, box.bottom},
                         canvas_);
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
      canvas_.text({box.left + box.width() / 2, box.top + box.height() * height_of_no_data}, "no data",
                   {.anchor = Anchor::middle, .faint = true});
    return end;
  }

 private:
  bool is_square() const { return heat_ && panel_.square && metrics_.is_graphic; }

  void make_cells_square(Box& box) const {
    const auto rows = static_cast<double>(panel_.heat.rows()) * panel_.heat_y.value_or(CellPlaces()).spacing;
    const auto columns = static_cast<double>(panel_.heat.cell_size()) * panel_.heat_x.value_or(CellPlaces()).spacing;
    const double side = std::min(box.width() / columns, box.height() / rows);
    const double least = least_square_map * metrics_.line;
    if (side * std::min(rows, columns) < least) return;
    box.right = box.left + side * columns;
    box.bottom = box.top + side * rows;
  }

  double label_room(const Axis& axis) const {
    return metrics_.is_graphic && !axis.label.empty() ? metrics_.line + metrics_.gap : 0;
  }
  double color_scale_room() const { return heat_ ? 2 * color_scale_width * metrics_.gap : 0; }

  // With as many ticks as there is room to label.
  void scale_x(double left) {
    const Axis axis = heat_ ? cell_axis(panel_.x, panel_.heat_x, panel_.heat.cell_size()) : panel_.x;
    const Extent data = heat_ ? cell_extent(panel_.heat_x) : reach_.x;
    const double width = frame_.box.width();
    if (axis.categories.empty()) {
      const bool has_points =
          std::ranges::count(panel_.curves, Mark::points, &Curve::mark) != 0 || !panel_.references.empty();
      for (auto most = static_cast<std::size_t>(width / width_of_digits(width_per_number_tick, canvas_)) + 1;; --most) {
        frame_.x = Scale(axis, data, most, has_points);
        if (most <= 2 || widest(frame_.x.ticks, canvas_) + 2 * metrics_.gap <= least_spacing()) return;
      }
    }
    const double room = metrics_.is_graphic ? lines_per_slanted_category * metrics_.line
                                            : width_of_digits(width_per_upright_category, canvas_);
    frame_.x = Scale(axis, data, static_cast<std::size_t>(width / room), false);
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
    if (is_condensed(panel_, frame_.box, canvas_)) add("each block shows its most extreme cell");
    const double room = is_square() ? right - frame_.box.left : frame_.box.right - left;
    if (!metrics_.is_graphic) {
      const bool both = !panel_.y.label.empty() && !panel_.right.label.empty();
      label_ = fitted(panel_.y.label + (both ? " | " : "") + panel_.right.label,
                      (right - left) / (note.empty() ? 1 : 2), canvas_);
    }
    note_ = wrapped(note, metrics_.is_graphic ? room : room - canvas_.width_of(label_) - metrics_.gap, room, canvas_);
  }

  void draw_heading(double left, double y) const {
    if (!metrics_.is_graphic) canvas_.text({left, y}, label_, {.bold = true});
    for (const std::string& line : note_) {
      canvas_.text({is_square() ? frame_.box.left : frame_.box.right, y}, line,
                   {.anchor = is_square() ? Anchor::start : Anchor::end, .faint = true});
      y += metrics_.line;
    }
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
    end = std::max(end, layouts[i].draw(first.left + shift, first.right + shift, first.top + legend_height,
                                        margins.left, heading_lines));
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
  const std::size_t across = panels_across(panels.size(), inner, canvas);
  const double spacing = between_panels * metrics.gap;
  const double each =
      std::floor((inner + spacing) / static_cast<double>(across) / metrics.cell) * metrics.cell - spacing;
  const Proportions proportions = proportions_of(canvas);
  if (frame_height == 0)
    frame_height = metrics.line * (panels.size() == 1 ? proportions.lone_frame_height : proportions.frame_height);

  double y = border;
  if (!plot.title.empty()) {
    canvas.text({width / 2, y + metrics.line / 2}, fitted(plot.title, inner / proportions.title_size, canvas),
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
    const Box first{border, y, border + each};
    const double end =
        draw_row(panels.subspan(i, count), std::span(layouts).subspan(i, count), canvas, first, margins, !shared);
    const bool is_last = i + count == panels.size();
    y = end + (is_last ? 1 : 2) * metrics.leading;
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

// Drawing a heat map and its colour scale.
#include <fmt/format.h>

#include "datafs/plot/detail/marks.hpp"

namespace datafs::detail {
namespace {

constexpr double most_blocks = 160;  // along each side

bool is_diverging(const Scale& scale) { return scale.low == -scale.high; }

// How many blocks fit down and across.
std::pair<std::size_t, std::size_t> blocks_in(const Panel& panel, const Box& box, const Canvas& canvas) {
  const auto fitting = [](double length) { return static_cast<std::size_t>(std::clamp(length, 1.0, most_blocks)); };
  const Canvas::Metrics& metrics = canvas.metrics;
  return {std::min(panel.heat.rows(), fitting(box.height() / (metrics.is_graphic ? metrics.cell : metrics.line))),
          std::min(panel.heat.cell_size(), fitting(box.width() / metrics.cell))};
}

Box box_of_cells(const Panel& panel, const Frame& frame, const RowRange& rows, const RowRange& columns) {
  const auto edge = [](const std::optional<CellPlaces>& places, std::size_t cell) {
    return places.value_or(CellPlaces()).at(static_cast<double>(cell) - 0.5);
  };
  const double first = frame.down(edge(panel.heat_y, rows.begin)), last = frame.down(edge(panel.heat_y, rows.end));
  return {frame.across(edge(panel.heat_x, columns.begin)), std::min(first, last),
          frame.across(edge(panel.heat_x, columns.end)), std::max(first, last)};
}

}  // namespace

bool is_condensed(const Panel& panel, const Box& box, const Canvas& canvas) {
  return is_heat(panel) && blocks_in(panel, box, canvas) != std::pair(panel.heat.rows(), panel.heat.cell_size());
}

void draw_heat(const Panel& panel, const Frame& frame, Canvas& canvas) {
  const View<double> cells(panel.heat.astype(DType::float64));
  const auto [down, across] = blocks_in(panel, frame.box, canvas);
  const bool diverging = is_diverging(frame.right);
  const double centre = diverging || frame.right.low >= 0 ? 0 : frame.right.high;
  for (std::size_t r = 0; r < down; ++r) {
    const RowRange rows{cells.rows() * r / down, cells.rows() * (r + 1) / down};
    for (std::size_t c = 0; c < across; ++c) {
      const RowRange columns{cells.cell_size() * c / across, cells.cell_size() * (c + 1) / across};
      double extreme = NAN;
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        for (const double x :
             std::span(cells).subspan(row * cells.cell_size() + columns.begin, columns.end - columns.begin)) {
          const bool is_further = is_finite(x) && !(std::abs(x - centre) <= std::abs(extreme - centre));
          if (is_failed(x) || (is_further && !is_failed(extreme))) extreme = x;
        }
      }
      const double fraction = frame.right.fraction(extreme);
      if (is_nan(fraction)) continue;
      const Box box = box_of_cells(panel, frame, rows, columns);
      canvas.shade(box, fraction, diverging);
      if (!canvas.metrics.is_graphic || box.height() < canvas.metrics.line ||
          box.width() < canvas.width_of("-0.00") + 4)
        continue;
      const double size = std::max(std::abs(frame.right.low), std::abs(frame.right.high));
      const std::string text =
          size <= 10 && size >= 0.5 ? fmt::format("{:.2f}", extreme) : fmt::format("{:.4g}", extreme);
      if (canvas.width_of(text) + 4 > box.width()) continue;
      canvas.text({box.left + box.width() / 2, box.top + box.height() / 2}, text,
                  {.anchor = Anchor::middle, .color = is_dark(heat_color(fraction, diverging)) ? 0xFFFFFF : 0});
    }
  }
}

void draw_color_scale(const Frame& frame, const Box& box, Canvas& canvas) {
  const int steps = canvas.metrics.is_graphic ? 64 : static_cast<int>(box.height() / canvas.metrics.line);
  for (int i = 0; i < steps; ++i) {
    canvas.shade(
        {box.left, box.bottom - box.height() * (i + 1) / steps, box.right, box.bottom - box.height() * i / steps},
        (i + 0.5) / steps, is_diverging(frame.right));
  }
}

}  // namespace datafs::detail

// Drawing a heat map and its colour scale.
#include <fmt/format.h>

#include <algorithm>

#include "datafs/plot/detail/marks.hpp"

namespace datafs::detail {
namespace {

constexpr double most_blocks = 160;  // along each side

bool is_diverging(const Scale& scale) { return scale.low == -scale.high; }

// Cells that are drawn as one, and the fractions of the axis between which they lie.
struct CellBlock {
  RowRange cells;
  double from, to;
};

// Of the cells in sight, those whose middles lie in one of so many equal `slots` make a block.
std::vector<CellBlock> blocks_along(const Scale& scale, const std::optional<CellPlaces>& given, std::size_t cells,
                                    double slots) {
  const CellPlaces places = given.value_or(CellPlaces());
  const auto fraction = [&](std::size_t edge) {
    return scale.fraction(std::clamp(places.edge(edge), scale.low, scale.high));
  };
  slots = std::floor(std::clamp(slots, 1.0, most_blocks));
  std::vector<CellBlock> blocks;
  double latest = NAN;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const double from = fraction(cell), to = fraction(cell + 1);
    if (!(from < to)) continue;
    const double slot = std::floor((from + to) / 2 * slots);
    if (std::exchange(latest, slot) != slot) blocks.push_back({{cell, cell}, from, to});
    blocks.back().cells.end = cell + 1;
    blocks.back().to = to;
  }
  return blocks;
}

// Those of the rows, and those of the columns.
std::pair<std::vector<CellBlock>, std::vector<CellBlock>> blocks_in(const Panel& panel, const Frame& frame,
                                                                    const Canvas& canvas) {
  const Canvas::Metrics& metrics = canvas.metrics;
  return {blocks_along(frame.y, panel.heat_y, panel.heat.rows(),
                       frame.box.height() / (metrics.is_graphic ? metrics.cell : metrics.line)),
          blocks_along(frame.x, panel.heat_x, panel.heat.cell_size(), frame.box.width() / metrics.cell)};
}

Box box_of_block(const Frame& frame, const CellBlock& rows, const CellBlock& columns) {
  const Box& box = frame.box;
  const double above = frame.y_runs_down ? rows.from : 1 - rows.to;
  return {box.left + columns.from * box.width(), box.top + above * box.height(), box.left + columns.to * box.width(),
          box.top + (above + rows.to - rows.from) * box.height()};
}

}  // namespace

bool is_condensed(const Panel& panel, const Frame& frame, const Canvas& canvas) {
  if (!is_heat(panel)) return false;
  const auto has_several = [](const CellBlock& block) { return block.cells.end - block.cells.begin > 1; };
  const auto [down, across] = blocks_in(panel, frame, canvas);
  return std::ranges::any_of(down, has_several) || std::ranges::any_of(across, has_several);
}

void draw_heat(const Panel& panel, const Frame& frame, Canvas& canvas) {
  const View<double> cells(panel.heat.astype(DType::float64));
  const auto [down, across] = blocks_in(panel, frame, canvas);
  const bool diverging = is_diverging(frame.right);
  const double centre = diverging || frame.right.low >= 0 ? 0 : frame.right.high;
  const bool are_counts = panel.heat_y && panel.heat_y->are_bins();
  for (const CellBlock& of_rows : down) {
    const RowRange rows = of_rows.cells;
    for (const CellBlock& of_columns : across) {
      const RowRange columns = of_columns.cells;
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
      const Box box = box_of_block(frame, of_rows, of_columns);
      canvas.shade(box, fraction, diverging);
      if (!canvas.metrics.is_graphic || box.height() < canvas.metrics.line ||
          box.width() < canvas.width_of("-0.00") + 4)
        continue;
      const double size = std::max(std::abs(frame.right.low), std::abs(frame.right.high));
      const std::string text =
          size <= 10 && size >= 0.5 && !are_counts ? fmt::format("{:.2f}", extreme) : fmt::format("{:.4g}", extreme);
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

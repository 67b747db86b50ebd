// The canvas that draws with characters. Its unit is a Braille dot, of which a character has 2 across and 4 down.
#include <fmt/format.h>

#include <array>
#include <cwchar>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/text.hpp"
#include "datafs/plot/detail/canvas.hpp"

namespace datafs {

using namespace detail;

namespace {

constexpr char32_t blank_braille = 0x2800;

int columns_of(char32_t point) {
  const int columns = wcwidth(static_cast<wchar_t>(point));
  return columns < 0 ? 1 : columns;
}

int whole(double x) { return static_cast<int>(std::floor(x)); }

class TerminalCanvas final : public Canvas {
 public:
  TerminalCanvas(int columns, bool color)
      : Canvas({.line = 4, .gap = 2, .leading = 0, .cell = 2, .is_graphic = false}), columns_(columns), color_(color) {}

  double width_of(std::string_view text) const override {
    int columns = 0;
    while (!text.empty()) columns += columns_of(take_code_point(text).value_or(U'?'));
    return 2 * columns;
  }

  void text(Point at, std::string_view text, const Lettering& how) override {
    const double before = width_of(text) * std::array{0.0, 0.5, 1.0}.at(static_cast<std::size_t>(how.anchor));
    int column = whole((at.x - before + 1) / 2);
    const int row = whole(at.y / 4);
    std::string look = how.faint ? "2" : "";
    if (how.bold) look = "1";
    while (!text.empty()) {
      const char32_t point = take_code_point(text).value_or(U'?');
      const int columns = columns_of(point);
      for (int i = 0; i < columns; ++i) cell(column + i, row) = {"", 0, look};
      append_code_point(cell(columns == 0 ? column - 1 : column, row).glyph, point);
      column += columns;
    }
  }

  void axis(const Box& frame, Side side, const std::vector<double>& ticks, bool /*grid*/) override {
    const int left = whole(frame.left / 2) - 1;
    const int right = whole(frame.right / 2);
    const int bottom = whole(frame.bottom / 4);
    if (side == Side::bottom) {
      for (int column = left; column < right; ++column) cell(column, bottom) = {column == left ? "└" : "─"};
      for (const double x : ticks) cell(std::min(whole(x / 2), right - 1), bottom) = {"┬"};
      return;
    }
    const int column = side == Side::left ? left : right;
    for (int row = whole(frame.top / 4); row < bottom; ++row) cell(column, row) = {"│"};
    for (const double y : ticks) cell(column, whole(y / 4)) = {side == Side::left ? "┤" : "├"};
  }

  void enter(const Frame& frame) override { clip_ = frame.box; }
  void leave() override { clip_.reset(); }

  void line(const std::vector<Point>& points, const Pen& pen) override { stroke(points, pen, look_of(pen)); }

  // Without colour, its edges would pass for more lines.
  void band(const std::vector<Point>& upper, const std::vector<Point>& lower, const Pen& pen) override {
    if (!color_) return;
    for (const auto* edge : {&upper, &lower})
      stroke(*edge, {.dash = 2, .is_partial = pen.is_partial}, "2;" + look_of(pen.color));
  }

  void markers(const std::vector<Point>& points, const Pen& pen) override {
    constexpr std::size_t most_markers = 200;
    const bool dots_tell_curves_apart = color_ || pen.style == 0;
    for (const Point& point : points) {
      if (points.size() > most_markers && dots_tell_curves_apart) {
        if (!is_between_dashes(point, pen)) dot(point, look_of(pen));
      } else {
        marker(point, pen);
      }
    }
  }

  void bar(const Box& box, const Pen& pen, bool /*translucent*/) override {
    constexpr std::array shadings = {"█", "▒", "▓", "░", "#", "=", "%"};
    constexpr std::array eighths = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    const bool solid = color_ || pen.style == 0;
    const Box shown = clipped(box);
    fill(shown, {shadings.at(solid ? 0 : pen.style % shadings.size()), 0, look_of(pen.color)});
    // A bar that ends within a character ends in part of one.
    const int row = whole(shown.top / 4);
    const int part = std::max(whole((4 * (row + 1) - shown.top) * 2 + 0.5), 1);
    if (solid && part < 8 && shown.bottom >= 4 * (row + 1) - 0.01 && shown.height() > 0)
      fill({shown.left, 4.0 * row, shown.right, 4.0 * row + 4},
           {eighths.at(static_cast<std::size_t>(part)), 0, look_of(pen.color)});
  }

  void shade(const Box& box, double fraction, bool diverging) override {
    constexpr std::array shades = {"·", "░", "▒", "▓", "█"};
    fill(box, {shades.at(color_ ? 4 : static_cast<std::size_t>(std::clamp(fraction * 5, 0.0, 4.0))), 0,
               look_of(heat_color(fraction, diverging))});
  }

  std::string finish() const {
    std::string out;
    for (std::vector<Cell> row : rows_) {
      while (!row.empty() && row.back().glyph == " " && row.back().dots == 0) row.pop_back();
      std::string look;
      for (const Cell& one : row) {
        if (color_ && one.look != look) out += fmt::format("\033[0;{}m", look = one.look);
        if (one.dots != 0) {
          append_code_point(out, blank_braille + one.dots);
        } else {
          out += one.glyph;
        }
      }
      out += look.empty() ? "\n" : "\033[0m\n";
    }
    return out;
  }

 private:
  struct Cell {
    std::string glyph = " ";
    unsigned dots = 0;
    std::string look;  // the parameters of its escape sequence
  };

  Cell& cell(int column, int row) {
    if (column < 0 || column >= columns_ || row < 0) return outside_;
    while (std::ssize(rows_) <= row) rows_.emplace_back(columns_);
    return rows_[static_cast<std::size_t>(row)][static_cast<std::size_t>(column)];
  }

  // The nearest in the cube of 216 colours, which more terminals have than exact ones.
  static std::string look_of(const std::optional<Color>& color) {
    if (!color) return "39";
    const auto level = [&](int shift) {
      const int value = static_cast<int>(*color >> shift & 0xFF);
      return value < 48 ? 0 : std::max((value - 35) / 40, 1);
    };
    return fmt::format("38;5;{}", 16 + 36 * level(16) + 6 * level(8) + level(0));
  }

  static std::string look_of(const Pen& pen) { return (pen.is_partial ? "2;" : "") + look_of(pen.color); }

  // Every other character stays blank, which shows even in a line that is thick with noise.
  static bool is_between_dashes(Point at, const Pen& pen) { return pen.is_partial && whole(at.x / 2) % 2 != 0; }

  Box clipped(const Box& box) const {
    if (!clip_) return box;
    return {std::max(box.left, clip_->left), std::max(box.top, clip_->top), std::min(box.right, clip_->right),
            std::min(box.bottom, clip_->bottom)};
  }

  // The dot that a point falls on. The frame's far edges belong to its last dots.
  std::optional<std::pair<int, int>> dot_at(Point at) const {
    if (!clip_) return std::pair(whole(at.x), whole(at.y));
    if (at.x < clip_->left - 0.5 || at.x > clip_->right + 0.5 || at.y < clip_->top - 0.5 || at.y > clip_->bottom + 0.5)
      return std::nullopt;
    return std::pair(whole(std::clamp(at.x, clip_->left, clip_->right - 1)),
                     whole(std::clamp(at.y, clip_->top, clip_->bottom - 1)));
  }

  void dot(Point at, const std::string& look) {
    constexpr std::array<std::array<unsigned, 4>, 2> bits = {{{1, 2, 4, 64}, {8, 16, 32, 128}}};
    const auto place = dot_at(at);
    if (!place) return;
    Cell& one = cell(place->first / 2, place->second / 4);
    if (one.look != look && color_) one.dots = 0;
    one.dots |= bits.at(static_cast<std::size_t>(place->first & 1)).at(static_cast<std::size_t>(place->second & 3));
    one.look = look;
  }

  void marker(Point at, const Pen& pen) {
    constexpr std::array glyphs = {"●", "▲", "■", "◆", "▼", "+", "x"};
    constexpr std::array hollow = {"○", "△", "□", "◇", "▽", "·", "'"};
    const char* glyph = (pen.is_partial ? hollow : glyphs).at(pen.style % glyphs.size());
    if (const auto place = dot_at(at)) cell(place->first / 2, place->second / 4) = {glyph, 0, look_of(pen)};
  }

  // Without colour, lines after the first carry their marker now and then.
  void stroke(const std::vector<Point>& points, const Pen& pen, const std::string& look) {
    std::vector<Point> marked;
    double next_mark = points.front().x + (clip_ ? static_cast<double>(5 * pen.style % 24) : 2);
    std::size_t count = 0;
    for (std::size_t i = 1; i < points.size(); ++i) {
      const Point from = points[i - 1];
      const Point to = points[i];
      const int steps = whole(std::max(std::abs(to.x - from.x), std::abs(to.y - from.y))) + 1;
      for (int step = 0; step < steps + (i + 1 == points.size() && clip_ ? 1 : 0); ++step) {
        const Point at{std::lerp(from.x, to.x, 1.0 * step / steps), std::lerp(from.y, to.y, 1.0 * step / steps)};
        if (from.x != to.x && is_between_dashes(at, pen)) continue;
        if (pen.dash == 0 || count++ % (pen.dash == 2 ? 3 : 6) < (pen.dash == 2 ? 1 : pen.dash + 2)) dot(at, look);
        if (color_ || pen.style == 0 || at.x < next_mark) continue;
        marked.push_back(at);
        next_mark = at.x + 24;
      }
    }
    for (const Point& at : marked) marker(at, pen);
  }

  // The characters whose middles lie in the box, and at least one across.
  void fill(const Box& box, const Cell& with) {
    const int first = whole(box.left / 2 + 0.5);
    for (int row = whole(box.top / 4 + 0.5); row < whole(box.bottom / 4 + 0.5) && box.width() > 0; ++row) {
      for (int column = first; column < std::max(whole(box.right / 2 + 0.5), first + 1); ++column)
        cell(column, row) = with;
    }
  }

  int columns_;
  bool color_;
  std::optional<Box> clip_;
  std::vector<std::vector<Cell>> rows_;
  Cell outside_;
};

}  // namespace

std::string to_terminal(const Plot& plot, const TerminalOptions& options) {
  const DefaultFloats floats;
  const auto columns = static_cast<int>(std::clamp<std::size_t>(options.width, 30, 1000));
  const std::size_t rows = options.height == 0 ? 0 : std::clamp<std::size_t>(options.height, 4, 1000);
  TerminalCanvas canvas(columns, options.color);
  draw(plot, canvas, 2 * columns, 4 * static_cast<double>(rows));
  return canvas.finish();
}

}  // namespace datafs

// The canvas that writes SVG. It uses attributes alone, which every viewer knows; a page can restyle its classes.
#include <fmt/format.h>

#include <array>

#include "datafs/base/default_floats.hpp"
#include "datafs/plot/detail/canvas.hpp"
#include "datafs/plot/detail/xml.hpp"

namespace datafs {

using namespace detail;

namespace {

constexpr double font_size = 12;
constexpr double most_pixels = 10000;

std::string paint(std::string_view property, const std::optional<Color>& color) {
  return color ? fmt::format(R"({}="#{:06x}")", property, *color)
               : fmt::format(R"(class="ink-{0}" {0}="#222222")", property);
}

class SvgCanvas final : public Canvas {
 public:
  SvgCanvas() : Canvas({.line = 16, .gap = 6, .leading = 6, .cell = 2, .is_graphic = true}) {}

  // The viewer chooses the font, so this is on the wide side.
  double width_of(std::string_view text) const override {
    double ems = 0;
    while (!text.empty()) {
      const char32_t point = take_code_point(text).value_or(U'?');
      const auto among = [&](std::u32string_view some) { return some.find(point) != std::u32string_view::npos; };
      ems += among(U" .,:;'|!ijlft/()[]-r")         ? 0.36
             : among(U"mwMW@%…") || point >= 0x2E80 ? 1
             : point >= 'A' && point <= 'Z'         ? 0.72
                                                    : 0.61;
    }
    return ems * font_size;
  }

  void text(Point at, std::string_view text, const Lettering& how) override {
    constexpr std::array anchors = {"", R"( text-anchor="middle")", R"( text-anchor="end")"};
    add(R"(<text x="{:.1f}" y="{:.1f}" {}{})", at.x, at.y + 0.35 * font_size,
        how.faint ? R"(class="faint" fill="#666666")" : paint("fill", how.color),
        anchors.at(static_cast<std::size_t>(how.anchor)));
    if (how.angle != 0) add(R"svg( transform="rotate({} {:.1f} {:.1f})")svg", -how.angle, at.x, at.y);
    add("{}>{}</text>\n", how.bold ? R"( font-weight="bold" font-size="14")" : "", xml_text(text));
  }

  void axis(const Box& frame, Side side, const std::vector<double>& ticks, bool grid) override {
    if (grid) {
      body += R"(<path class="grid" fill="none" stroke="#e6e6e6" d=")";
      for (const double y : ticks) add("M{:.1f} {:.1f}H{:.1f}", frame.left, y, frame.right);
      body += "\"/>\n";
    }
    const double x = side == Side::right ? frame.right : frame.left;
    add(R"(<path {} fill="none" stroke-linecap="square" d="M{:.1f} {:.1f})", paint("stroke", {}), x, frame.bottom);
    if (side == Side::bottom) {
      add("H{:.1f}", frame.right);
    } else {
      add("V{:.1f}", frame.top);
    }
    for (const double at : ticks) {
      if (side == Side::bottom) {
        add("M{:.1f} {:.1f}v4", at, frame.bottom);
      } else {
        add("M{:.1f} {:.1f}h{}", x, at, side == Side::left ? -4 : 4);
      }
    }
    body += "\"/>\n";
  }

  // The frame says what its edges stand for, so that a page can turn a place back into numbers.
  void enter(const Frame& frame) override {
    const Box& box = frame.box;
    const auto rectangle = [&](double more) {
      return fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")", box.left - more, box.top - more,
                         box.width() + 2 * more, box.height() + 2 * more);
    };
    const auto [bottom, top] =
        frame.y_runs_down ? std::pair(frame.y.high, frame.y.low) : std::pair(frame.y.low, frame.y.high);
    add(R"(<rect class="frame" fill="none" {} data-x="{} {} {:d}" data-y="{} {} {:d}"{}/>)", rectangle(0), frame.x.low,
        frame.x.high, frame.x.log, bottom, top, frame.y.log, frame.is_heat ? R"( data-heat="")" : "");
    add(R"svg(<clipPath id="frame{0}"><rect {1}/></clipPath><g clip-path="url(#frame{0})">)svg"
        "\n",
        frames_++, rectangle(4));
  }
  void leave() override { body += "</g>\n"; }

  void line(const std::vector<Point>& points, const Pen& pen) override { lines({points}, pen); }

  void lines(const std::vector<std::vector<Point>>& pieces, const Pen& pen) override {
    std::size_t points = 0;
    for (const std::vector<Point>& piece : pieces) points += piece.size();
    constexpr std::array dashes = {"", "6 3", "1.5 2.5", "8 3 1.5 3"};
    add(R"(<path fill="none" {} stroke-width="{}" stroke-linejoin="round")", paint("stroke", pen.color),
        (pen.color || points > 2) && points < 1000 ? 1.6 : 1.1);
    if (pen.faint || pen.is_partial) add(R"( stroke-opacity="{}")", pen.faint ? 0.25 : 0.5);
    if (pen.dash != 0 || pen.is_partial) add(R"( stroke-dasharray="{}")", pen.is_partial ? "3 3" : dashes.at(pen.dash));
    body += " d=\"";
    for (const std::vector<Point>& piece : pieces) {
      body += 'M';
      trace(piece.begin(), piece.end());
    }
    body += "\"/>\n";
  }

  void band(const std::vector<Point>& upper, const std::vector<Point>& lower, const Pen& pen) override {
    add(R"(<path {} fill-opacity="{}" d="M)", paint("fill", pen.color), pen.is_partial ? 0.08 : 0.18);
    trace(upper.begin(), upper.end());
    trace(lower.rbegin(), lower.rend());
    body += "Z\"/>\n";
  }

  void markers(const std::vector<Point>& points, const Pen& pen) override {
    // A disc, a triangle, a square, a diamond and a triangle on its tip.
    constexpr std::array shapes = {"m-3 0a3 3 0 0 0 6 0a3 3 0 0 0-6 0z", "m0-3.8l3.6 6.4h-7.2z",
                                   "m-2.7-2.7h5.4v5.4h-5.4z", "m0-3.8l3.8 3.8-3.8 3.8-3.8-3.8z",
                                   "m0 3.8l3.6-6.4h-7.2z"};
    if (points.empty()) return;
    const char* shape = points.size() > 1500 ? "m-1.5-1.5h3v3h-3z" : shapes.at(pen.style % shapes.size());
    const double opacity = points.size() > 60 ? 0.6 : 1;
    add(R"(<path {} fill-opacity="{}" d=")", paint("fill", pen.color), pen.is_partial ? opacity / 3 : opacity);
    for (const Point& point : points) add("M{:.1f} {:.1f}{}", point.x, point.y, shape);
    body += "\"/>\n";
  }

  void stop(Point at, const Pen& pen) override {
    add(R"(<circle class="paper stop" fill="#ffffff" cx="{:.1f}" cy="{:.1f}" r="6"/>)", at.x, at.y);
    add(R"(<path fill="none" {} stroke-width="1.6" d="M{:.1f} {:.1f})", paint("stroke", pen.color), at.x, at.y);
    body += "m-6 0a6 6 0 0 0 12 0a6 6 0 0 0-12 0zm3-3l6 6m0-6l-6 6\"/>\n";
  }

  void bar(const Box& box, const Pen& pen, bool translucent) override {
    rectangle(box);
    add("{}{}/>\n", paint("fill", pen.color),
        translucent ? fmt::format(R"( fill-opacity="0.5" stroke-width="0.6" {})", paint("stroke", pen.color)) : "");
  }

  void shade(const Box& box, double fraction, bool diverging) override {
    rectangle(box);
    add("{} shape-rendering=\"crispEdges\"/>\n", paint("fill", heat_color(fraction, diverging)));
  }

  std::string body;

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(body), format, std::forward<Args>(args)...);
  }
  template <class Iterator>
  void trace(Iterator begin, Iterator end) {
    for (; begin != end; ++begin) add("{:.1f},{:.1f} ", begin->x, begin->y);
  }
  void rectangle(const Box& box) {
    add(R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" )", box.left, box.top, box.width(), box.height());
  }

  std::size_t frames_ = 0;
};

double frame_height_of(const Plot& plot, const SvgOptions& options, double width) {
  if (options.height != 0) return std::clamp(static_cast<double>(options.height), 48.0, most_pixels);
  if (options.room == 0) return 0;
  SvgCanvas sketches;
  return frame_height_to_fill(plot, sketches, width, std::min(static_cast<double>(options.room), most_pixels));
}

}  // namespace

std::string to_svg(const Plot& plot, const SvgOptions& options) {
  const DefaultFloats floats;
  const double width = std::clamp(static_cast<double>(options.width), 240.0, most_pixels);
  SvgCanvas canvas;
  const double height = std::ceil(draw(plot, canvas, width, frame_height_of(plot, options, width)));
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" )"
      R"(font-family="Helvetica, Arial, Liberation Sans, sans-serif" font-size="{2}">)"
      "\n"
      R"(<rect class="paper" width="{0}" height="{1}" fill="#ffffff"/>)"
      "\n{3}</svg>\n",
      width, height, font_size, canvas.body);
}

}  // namespace datafs

#include "datafs/plot/detail/colors.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace datafs::detail {
namespace {

constexpr std::array<std::pair<std::string_view, Color>, palette_size> palette = {{{"blue", 0x0072B2},
                                                                                   {"red", 0xD55E00},
                                                                                   {"green", 0x009E73},
                                                                                   {"purple", 0xCC79A7},
                                                                                   {"orange", 0xE69F00},
                                                                                   {"sky", 0x56B4E9},
                                                                                   {"grey", 0x777777}}};

// Points along viridis, and along ColorBrewer's RdBu.
constexpr std::array<Color, 5> rising = {0x440154, 0x3B528B, 0x21918C, 0x5EC962, 0xFDE725};
constexpr std::array<Color, 5> parting = {0x2166AC, 0x92C5DE, 0xF7F7F7, 0xF4A582, 0xB2182B};

double channel(Color color, int shift) { return color >> shift & 0xFF; }

}  // namespace

Color palette_color(std::size_t style) { return palette[style % palette_size].second; }

std::optional<Color> parse_color(std::string_view text) {
  for (const auto& [name, color] : palette) {
    if (name == text) return color;
  }
  Color color = 0;
  const char* end = text.data() + text.size();
  if (text.size() != 7 || text[0] != '#' || std::from_chars(text.data() + 1, end, color, 16).ptr != end)
    return std::nullopt;
  return color;
}

Color heat_color(double fraction, bool diverging) {
  const auto& stops = diverging ? parting : rising;
  const double position = std::clamp(fraction, 0.0, 1.0) * 4;
  const std::size_t below = std::min<std::size_t>(static_cast<std::size_t>(position), 3);
  Color color = 0;
  for (const int shift : {0, 8, 16}) {
    const double mixed = std::lerp(channel(stops[below], shift), channel(stops[below + 1], shift),
                                   position - static_cast<double>(below));
    color |= static_cast<Color>(std::lround(mixed)) << shift;
  }
  return color;
}

bool is_dark(Color color) {
  return 0.3 * channel(color, 16) + 0.59 * channel(color, 8) + 0.11 * channel(color, 0) < 140;
}

}  // namespace datafs::detail

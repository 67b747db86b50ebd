#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace datafs::detail {

/// 0xRRGGBB.
using Color = std::uint32_t;

inline constexpr std::size_t palette_size = 7;
/// After the last colour, lines go on with the next of so many.
inline constexpr std::size_t dash_patterns = 4;
inline constexpr std::string_view color_choices = "#rrggbb, blue, red, green, purple, orange, sky or grey";

/// Okabe and Ito's colours, which colour-blind readers can tell apart; after the last they begin again.
Color palette_color(std::size_t style);
std::optional<Color> parse_color(std::string_view text);
/// For `fraction` from 0 to 1: dark violet to yellow or, if `diverging`, blue through white to red.
Color heat_color(double fraction, bool diverging);
bool is_dark(Color color);

}  // namespace datafs::detail

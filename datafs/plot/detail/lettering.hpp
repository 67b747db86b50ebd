// Making text fit a width.
#pragma once

#include "datafs/plot/detail/canvas.hpp"

namespace datafs::detail {

/// `text` without control characters, and with its middle left out if it is wider than `width`.
std::string fitted(std::string_view text, double width, const Canvas& canvas);

/// All of `text`, in lines that end between its remarks if they can, or else after a comma, or else between words. The
/// first line is `indent` shorter than the others, and is empty if no word fits there.
std::vector<std::string> wrapped(std::string_view text, double width, const Canvas& canvas, double indent = 0);

/// Draws lines one below the other, from `top` down. Returns where they end.
double draw_lines(const std::vector<std::string>& lines, Point top, const Lettering& how, Canvas& canvas);

}  // namespace datafs::detail

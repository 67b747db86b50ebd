#include "datafs/plot/detail/lettering.hpp"

#include <algorithm>

#include "datafs/base/text.hpp"

namespace datafs::detail {
namespace {

// In bytes, of the longest start of `text` that fits.
std::size_t length_that_fits(std::string_view text, double width, const Canvas& canvas) {
  std::size_t length = 0;
  for (std::string_view rest = text; !rest.empty(); length = text.size() - rest.size()) {
    take_code_point(rest);
    width -= canvas.width_of(text.substr(length, text.size() - rest.size() - length));
    if (width < -1e-6) break;
  }
  return length;
}

// The last good place to end a line within so many bytes, or 0 if there is none.
std::size_t end_of_line(std::string_view text, std::size_t fitting) {
  if (fitting == text.size()) return fitting;
  for (const std::string_view mark : {"; ", ", ", ": ", " "}) {
    const std::size_t at = text.substr(0, fitting + 1).rfind(mark);
    const bool leaves_a_stub = mark != "; " && mark != " " && at < fitting / 3;
    if (at != std::string_view::npos && !leaves_a_stub) return at + mark.size() - 1;
  }
  return 0;
}

// A word that is longer than a line, such as a path, ends after a slash if it can, and keeps at least one letter.
std::size_t end_within_word(std::string_view text, std::size_t fitting) {
  const std::size_t slash = text.substr(0, fitting).rfind('/');
  if (slash != std::string_view::npos) return slash + 1;
  std::string_view rest = text;
  take_code_point(rest);
  return std::max(fitting, text.size() - rest.size());
}

}  // namespace

std::string fitted(std::string_view text, double width, const Canvas& canvas) {
  std::string whole = printable(text);
  if (canvas.width_of(whole) <= width) return whole;
  std::vector<std::size_t> starts;
  for (std::string_view rest = whole; !rest.empty(); take_code_point(rest))
    starts.push_back(whole.size() - rest.size());
  for (std::size_t kept = std::min<std::size_t>(starts.size() - 1, 400); kept > 1; --kept) {
    std::string shorter =
        whole.substr(0, starts[(kept + 1) / 2]) + "…" + whole.substr(starts[starts.size() - kept / 2]);
    if (canvas.width_of(shorter) <= width) return shorter;
  }
  return "…";
}

std::vector<std::string> wrapped(std::string_view text, double width, const Canvas& canvas, double indent) {
  const std::string whole = printable(text);
  std::vector<std::string> lines;
  for (std::string_view rest = whole; !rest.empty(); indent = 0) {
    const std::size_t fitting = length_that_fits(rest, width - indent, canvas);
    std::size_t end = end_of_line(rest, fitting);
    if (end == 0 && indent == 0) end = end_within_word(rest, fitting);
    lines.emplace_back(rest.substr(0, end));
    rest.remove_prefix(std::min(rest.find_first_not_of(' ', end), rest.size()));
  }
  return lines;
}

double draw_lines(const std::vector<std::string>& lines, Point top, const Lettering& how, Canvas& canvas) {
  for (const std::string& line : lines) {
    canvas.text({top.x, top.y + canvas.metrics.line / 2}, line, how);
    top.y += canvas.metrics.line;
  }
  return top.y;
}

}  // namespace datafs::detail

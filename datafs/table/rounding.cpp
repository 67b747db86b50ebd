#include "datafs/table/rounding.hpp"

#include <cmath>

#include "datafs/table/elements.hpp"

namespace datafs {

std::string rounded_text(double x) {
  constexpr double least_whole = 1e5;
  constexpr double most_whole = 1e12;
  if (!is_finite(x)) return element_text(x, 0);
  return std::abs(x) >= least_whole && std::abs(x) < most_whole ? fmt::format("{:.0f}", x) : fmt::format("{:.6g}", x);
}

std::string text_with_error(double x, double error) {
  constexpr int most_places = 8, most_digits = 17;
  constexpr double too_long = 1e9;
  if (!std::isfinite(x)) return rounded_text(x);
  if (!std::isfinite(error) || error <= 0) return rounded_text(x) + " ± " + rounded_text(error);
  const int decade = static_cast<int>(std::floor(std::log10(error)));
  if (1 - decade <= most_places && std::max(std::abs(x), error) < too_long)
    return fmt::format("{0:.{2}f} ± {1:.{2}f}", x, error, std::max(1 - decade, 0));
  const int digits = x == 0 ? 1 : static_cast<int>(std::floor(std::log10(std::abs(x)))) - decade + 2;
  return fmt::format("{:.{}g} ± {:.2g}", x, std::clamp(digits, 1, most_digits), error);
}

}  // namespace datafs

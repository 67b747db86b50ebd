#include "datafs/table/rounding.hpp"

#include <cmath>

#include "datafs/table/elements.hpp"

namespace datafs {
namespace {

constexpr double most_whole = 1e12;

std::string error_column_of(const Table& table, const std::string& name, const std::vector<std::string>& kinds) {
  const bool is_mean = name == "mean" || name.ends_with("/mean");
  if (!is_mean && table.contains(name + "/mean")) return "";
  const auto outline_of = [&](const std::string& column) { return table.source(table.position(column)).outline(); };
  const auto is_amount = [](const Outline& it) { return is_float(it.dtype) || is_integer(it.dtype); };
  const std::string directory = is_mean ? name.substr(0, name.rfind("mean")) : name + '/';
  for (const std::string& kind : kinds) {
    const std::string error = directory + kind;
    if (!table.contains(error)) continue;
    const Outline own = outline_of(name), other = outline_of(error);
    if (is_amount(own) && is_amount(other) && own.cell() == other.cell()) return error;
  }
  return "";
}

}  // namespace

std::string rounded_text(double x) {
  constexpr double least_whole = 1e5;
  if (!is_finite(x)) return element_text(x, 0);
  return std::abs(x) >= least_whole && std::abs(x) < most_whole ? fmt::format("{:.0f}", x) : fmt::format("{:.6g}", x);
}

std::string rounded_text(double x, double step) {
  constexpr double usual_digits = 6, most_digits = 17;
  const double last_place = std::floor(std::log10(step));
  const double digits = std::floor(std::log10(std::abs(x))) - last_place + 1;
  if (!is_finite(digits) || digits <= usual_digits || (last_place >= 0 && std::abs(x) < most_whole))
    return rounded_text(x);
  return fmt::format("{:.{}g}", x, static_cast<int>(std::min(digits, most_digits)));
}

std::string text_with_error(double x, double error) {
  constexpr int most_places = 8, most_digits = 17;
  constexpr double too_long = 1e9;
  if (!std::isfinite(x)) return rounded_text(x);
  if (!std::isfinite(error) || error <= 0) return rounded_text(x) + " ± " + rounded_text(error);
  const int decade = decade_after_rounding(error, 2);
  if (1 - decade <= most_places && std::max(std::abs(x), error) < too_long)
    return fmt::format("{0:.{2}f} ± {1:.{2}f}", x, error, std::max(1 - decade, 0));
  const int digits = x == 0 ? 1 : static_cast<int>(std::floor(std::log10(std::abs(x)))) - decade + 2;
  return fmt::format("{:.{}g} ± {:.2g}", x, std::clamp(digits, 1, most_digits), error);
}

int decade_after_rounding(double x, int digits) {
  const std::string text = fmt::format("{:.{}e}", x, digits - 1);
  return std::stoi(text.substr(text.find('e') + 1));
}

std::vector<std::string> error_columns(const Table& table, const std::vector<std::string>& kinds) {
  std::vector<std::string> errors = table.names();
  for (std::string& name : errors) name = error_column_of(table, name, kinds);
  return errors;
}

}  // namespace datafs

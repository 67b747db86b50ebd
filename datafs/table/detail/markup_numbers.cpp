#include <algorithm>
#include <array>
#include <cmath>

#include "datafs/table/detail/markup.hpp"
#include "datafs/table/elements.hpp"
#include "datafs/table/rounding.hpp"

namespace datafs::detail {
namespace {

// Numbers from the first of these powers of ten up to the second are written without one.
constexpr int least_plain_decade = -4, beyond_plain_decades = 6;

// `digits` times ten to the power `place`.
struct Decimal {
  bool is_negative = false;
  std::string digits;
  int place = 0;

  int decade() const { return place + static_cast<int>(digits.size()) - 1; }

  /// Divided by ten to that power. Zero has no sign.
  std::string text(int power) const {
    const int shift = place - power;
    if (digits == "0" && shift >= 0) return digits;
    std::string all = digits + std::string(static_cast<std::size_t>(std::max(shift, 0)), '0');
    if (shift < 0) {
      const auto decimals = static_cast<std::size_t>(-shift);
      all.insert(0, std::max(decimals + 1, all.size()) - all.size(), '0');
      all.insert(all.size() - decimals, ".");
    }
    return is_negative && digits != "0" ? '-' + all : all;
  }
};

Decimal decimal_at(double x, int place) {
  return {x < 0, fmt::format("{:.0f}", std::round(std::abs(x) * std::pow(10.0L, -place))), place};
}

// Of a text such as "-1.25e-07", without zeros at either end.
Decimal decimal_of(std::string_view text) {
  const std::size_t end = std::min(text.find('e'), text.size());
  Decimal number{.is_negative = text.starts_with('-')};
  if (end != text.size()) number.place = std::stoi(std::string(text.substr(end + 1)));
  if (const std::size_t point = text.find('.'); point < end) number.place -= static_cast<int>(end - point - 1);
  for (const char c : text.substr(0, end)) {
    if (c > '0' || (c == '0' && !number.digits.empty())) number.digits += c;
  }
  for (; number.digits.ends_with('0'); ++number.place) number.digits.pop_back();
  return number.digits.empty() ? Decimal{.digits = "0"} : number;
}

// 0 for a number that is written without one.
int power_to_show(int decade, int place) {
  return decade < least_plain_decade || (decade >= beyond_plain_decades && place > 0) ? decade : 0;
}

std::string times_ten_to(int power, Markup markup) {
  constexpr std::array raised = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  if (power == 0) return "";
  if (markup == Markup::latex) return fmt::format("\\times10^{{{}}}", power);
  std::string text = "×10";
  for (const char c : std::to_string(power)) text += c == '-' ? "⁻" : raised.at(static_cast<std::size_t>(c - '0'));
  return text;
}

std::string decimal_text(const Decimal& number, Markup markup) {
  const int power = power_to_show(number.decade(), number.place);
  return number.text(power) + times_ten_to(power, markup);
}

// The Particle Data Group's rule: two digits up to 35, and one from 4. So 0.0096 becomes 0.010.
int last_place_of_error(double error) {
  constexpr int digits_judged = 3;
  const int decade = decade_after_rounding(error, digits_judged);
  const std::string leading = decimal_at(error, decade - digits_judged + 1).digits;
  return leading < "355" ? decade - 1 : decade;
}

}  // namespace

std::string NumberWriter::exact(std::string_view shortest) const {
  const bool is_latex = markup == Markup::latex;
  if (shortest == "NaN") return is_latex ? "\\mathrm{NaN}" : "NaN";
  if (shortest.ends_with("inf"))
    return std::string(shortest.starts_with('-') ? "-" : "") + (is_latex ? "\\infty" : "∞");
  return decimal_text(decimal_of(shortest), markup);
}

std::string NumberWriter::rounded(double x) const {
  constexpr int digits = 4;
  if (x == 0 || !std::isfinite(x)) return exact(element_text(x, 0));
  const int decade = decade_after_rounding(x, digits), place = decade - digits + 1;
  return decimal_text(decimal_at(x, decade < beyond_plain_decades ? std::min(place, 0) : place), markup);
}

std::string NumberWriter::rounded_together(double x, double error, Notation notation) const {
  const int place = last_place_of_error(error);
  const Decimal value = decimal_at(x, place), doubt = decimal_at(error, place);
  if (std::ssize(value.digits) > std::numeric_limits<double>::max_digits10)
    return plus_minus(exact(element_text(x, 0)), decimal_text(doubt, markup));
  const int power = power_to_show(std::max(value.decade(), doubt.decade()), place);
  const std::string factor = times_ten_to(power, markup);
  if (notation == Notation::parentheses) {
    const bool lies_after_point = doubt.decade() < power;
    return fmt::format("{}({}){}", value.text(power), lies_after_point ? doubt.digits : doubt.text(power), factor);
  }
  const std::string both = plus_minus(value.text(power), doubt.text(power));
  return power == 0 ? both : fmt::format("({}){}", both, factor);
}

std::string NumberWriter::plus_minus(const std::string& value, const std::string& error) const {
  return value + (markup == Markup::latex ? " \\pm " : " ± ") + error;
}

}  // namespace datafs::detail

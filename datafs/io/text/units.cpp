#include "datafs/io/text/units.hpp"

#include <algorithm>
#include <array>

#include "datafs/io/text/cells.hpp"

namespace datafs::detail {
namespace {

// `words` has a space before and after each.
bool is_among(std::string_view word, std::string_view words) {
  for (std::size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    if (words[at - 1] == ' ' && words[at + word.size()] == ' ') return true;
  }
  return false;
}

bool is_simple_unit(std::string_view text) {
  constexpr std::string_view with_prefixes = " s m g A K mol Hz N Pa J W V Ω ohm eV L l B b bar cal Wh bit bps rad ";
  constexpr std::string_view others =
      " % ° °C °F degC degF deg Å AA sec secs min h hr day days yr year atm psi Torr ppm ppb rpm dB au pc kpc Mpc"
      " Msun Ry Ha bohr it samples infer bytes KB KiB MiB GiB TiB ft mph mM uM nM ";
  constexpr std::array<std::string_view, 13> prefixes = {"",  "f", "p", "n", "u", "µ", "μ",
                                                         "m", "c", "k", "M", "G", "h"};
  return is_among(text, others) || std::ranges::any_of(prefixes, [&](std::string_view prefix) {
           return text.size() > prefix.size() && text.starts_with(prefix) &&
                  is_among(text.substr(prefix.size()), with_prefixes);
         });
}

bool is_bracketed(std::string_view text) {
  return (text.starts_with('(') && text.ends_with(')')) || (text.starts_with('[') && text.ends_with(']'));
}

}  // namespace

bool is_unit(std::string_view text) {
  constexpr std::size_t longest = 24;
  constexpr std::string_view between_units = "/*^-. ()0123456789";
  if (text.size() > longest) return false;
  bool any = false;
  for (std::size_t at = 0; (at = text.find_first_not_of(between_units, at)) != std::string_view::npos; any = true) {
    const std::string_view word = text.substr(at, text.find_first_of(between_units, at) - at);
    if (!is_simple_unit(word)) return false;
    at += word.size();
  }
  return any;
}

std::optional<Quantity> as_quantity(std::string_view text) {
  for (const std::string_view currency : {"$", "€", "£", "¥"}) {
    if (text.starts_with(currency) && looks_like_number(text.substr(currency.size())))
      return Quantity{text.substr(currency.size()), text.substr(0, currency.size())};
  }
  std::size_t end = text.find_first_not_of("+-.,0123456789");
  if (end == 0 || end == std::string_view::npos) return std::nullopt;
  if ((text[end] == 'e' || text[end] == 'E') && text.find_first_of("+-0123456789", end) == end + 1)
    end = std::min(text.find_first_not_of("0123456789", end + 2), text.size());
  const Quantity quantity{text.substr(0, end), trimmed(text.substr(end))};
  // `3A`, `7B` and `5m30s` are more often labels, or not one number.
  const bool is_label =
      text.size() == end + 1 && std::string_view("ABbgNlLm").find(text[end]) != std::string_view::npos;
  const bool goes_on = quantity.unit.find_first_of("0123456789 ") < quantity.unit.find_first_of("^/");
  if (is_label || goes_on || !is_unit(quantity.unit) || !looks_like_number(quantity.number)) return std::nullopt;
  return quantity;
}

std::vector<std::string> units_in(const std::vector<std::string>& fields) {
  std::vector<std::string> units;
  std::size_t sure = 0;
  std::size_t unsure = 0;
  for (const std::string& field : fields) {
    const bool is_factor = field == "1" || field.starts_with("1/") || field.starts_with("10^");
    if (!is_factor && (looks_like_number(field) || as_quantity(field))) return {};
    const std::string unit = is_bracketed(field) ? field.substr(1, field.size() - 2) : field;
    units.push_back(unit == "-" || unit == "1" ? "" : unit);
    if (is_missing_among_numbers(field)) continue;
    ++(is_bracketed(field) || is_unit(field) ? sure : unsure);
  }
  return sure > 0 && sure >= unsure && (sure > 1 || std::ranges::count(fields, "1") == 0) ? units
                                                                                          : std::vector<std::string>();
}

}  // namespace datafs::detail

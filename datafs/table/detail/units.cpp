// Times since an origin become int64 if they stay whole, and else float64. Months, years, and calendars that do not
// share their days are refused. Other integers stay integers in a finer unit, unless they would lose digits, which is
// an error, and become float64 in a coarser one. An aggregate such as `E/mean` has the unit of its directory.
#include "datafs/table/detail/units.hpp"

#include <algorithm>
#include <array>

#include "datafs/base/default_floats.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/time_origins.hpp"

namespace datafs::detail {
namespace {

using namespace std::string_view_literals;

struct KnownUnit {
  std::string_view symbol;
  std::string_view base;
  std::uint64_t multiple = 1;  // of the base
  int decade = 0;              // a power of ten besides
  std::string_view prefixes;   // those that it takes, of `unit_prefixes`
};

// A spelling that means different things to different people is not here: `KB`, `Mb`, `A` for Å, `d`, `cal`, `yr`.
constexpr std::array<KnownUnit, 32> known_units = {{
    {"s", "s", 1, 0, "fpnum"},
    {"sec", "s", 1, 0, "num"},
    {"min", "s", 60},
    {"h", "s", 3600},
    {"hr", "s", 3600},
    {"day", "s", 86400},
    {"days", "s", 86400},
    {"week", "s", 604800},
    {"m", "m", 1, 0, "fpnumck"},
    {"\u00C5", "m", 1, -10},
    {"\u212B", "m", 1, -10},
    {"angstrom", "m", 1, -10},
    {"g", "g", 1, 0, "pnumk"},
    {"L", "L", 1, 0, "num"},
    {"mol", "mol", 1, 0, "pnumk"},
    {"K", "K", 1, 0, "num"},
    {"Hz", "Hz", 1, 0, "mkMGT"},
    {"N", "N", 1, 0, "pnumkM"},
    {"Pa", "Pa", 1, 0, "mhkMG"},
    {"bar", "Pa", 1, 5, "mk"},
    {"J", "J", 1, 0, "pnumkMG"},
    {"eV", "eV", 1, 0, "umkMGT"},
    {"W", "W", 1, 0, "numkMG"},
    {"V", "V", 1, 0, "numkM"},
    {"A", "A", 1, 0, "pnumk"},
    {"B", "B", 1, 0, "kMGT"},
    {"byte", "B"},
    {"bytes", "B"},
    {"KiB", "B", 1ULL << 10},
    {"MiB", "B", 1ULL << 20},
    {"GiB", "B", 1ULL << 30},
    {"TiB", "B", 1ULL << 40},
}};

constexpr std::array<std::pair<char, int>, 11> unit_prefixes = {{{'f', -15},
                                                                 {'p', -12},
                                                                 {'n', -9},
                                                                 {'u', -6},
                                                                 {'m', -3},
                                                                 {'c', -2},
                                                                 {'h', 2},
                                                                 {'k', 3},
                                                                 {'M', 6},
                                                                 {'G', 9},
                                                                 {'T', 12}}};

// Every known unit is a product of powers of these, so that ratios are exact.
constexpr std::array<std::uint64_t, 4> unit_primes = {2, 3, 5, 7};

struct UnitSize {
  std::string base;
  std::array<int, unit_primes.size()> powers{};

  void multiply(std::uint64_t factor, int power) {
    for (std::size_t i = 0; i < powers.size(); ++i) {
      for (; factor % unit_primes.at(i) == 0; factor /= unit_primes.at(i)) powers.at(i) += power;
    }
  }
};

std::optional<int> decade_of_prefix(std::string_view prefix, const KnownUnit& unit) {
  if (prefix.empty()) return 0;
  if (prefix == "\u00B5" || prefix == "\u03BC") prefix = "u";
  if (prefix.size() != 1 || unit.prefixes.find(prefix) == std::string_view::npos) return std::nullopt;
  return std::ranges::find(unit_prefixes, prefix.front(), &std::pair<char, int>::first)->second;
}

// Takes in one term such as `cm^3`, above the line or below it. An unknown one is its own base.
void add_unit_term(UnitSize& size, std::string_view term, int side) {
  const bool has_power = term.ends_with("^2") || term.ends_with("^3");
  const int power = side * (has_power ? term.back() - '0' : 1);
  const std::string_view symbol = term.substr(0, term.size() - (has_power ? 2 : 0));
  for (const KnownUnit& unit : known_units) {
    if (!symbol.ends_with(unit.symbol)) continue;
    const std::optional<int> decade = decade_of_prefix(symbol.substr(0, symbol.size() - unit.symbol.size()), unit);
    if (!decade) continue;
    size.base.append(unit.base).append(term.substr(symbol.size()));
    size.multiply(unit.multiple, power);
    return size.multiply(10, power * (unit.decade + *decade));
  }
  size.base += term;
}

bool is_numpy_time(const Meta& meta) { return meta["time"] == Meta("datetime") || meta["time"] == Meta("timedelta"); }

std::string spelling_of_unit(const Meta& meta) {
  std::string unit = meta["unit"].as<std::string>();
  constexpr std::array numpy_names = {std::pair("m"sv, "min"sv), std::pair("D"sv, "day"sv), std::pair("W"sv, "week"sv)};
  for (const auto& [numpys, usual] : numpy_names) {
    if (unit == numpys && is_numpy_time(meta)) return std::string(usual);
  }
  return unit;
}

UnitSize size_of_unit(std::string_view unit) {
  UnitSize size;
  const std::size_t slash = unit.find('/');
  add_unit_term(size, unit.substr(0, slash), 1);
  if (slash == std::string_view::npos) return size;
  size.base += '/';
  add_unit_term(size, unit.substr(slash + 1), -1);
  return size;
}

// Whole numbers without a common factor.
struct UnitRatio {
  double times = 1;
  double over = 1;
};

std::optional<UnitRatio> ratio_of_units(const Meta& own, const Meta& wanted) {
  // The unit of a histogram may be that of its edges.
  if (own.contains("edges") || wanted.contains("edges")) return std::nullopt;
  if (calendar_of(own) != calendar_of(wanted)) return std::nullopt;
  const UnitSize from = size_of_unit(spelling_of_unit(own)), to = size_of_unit(spelling_of_unit(wanted));
  if (from.base != to.base) return std::nullopt;
  UnitRatio ratio;
  for (std::size_t i = 0; i < unit_primes.size(); ++i) {
    const int power = from.powers.at(i) - to.powers.at(i);
    double& side = power > 0 ? ratio.times : ratio.over;
    const auto prime = static_cast<double>(unit_primes.at(i));
    for (int done = 0; done < std::abs(power); ++done) {
      const double product = side * prime;
      if (std::fma(side, prime, -product) != 0) return std::nullopt;
      side = product;
    }
  }
  return ratio;
}

bool have_unlike_units(const Meta& a, const Meta& b) {
  return has_unit(a) && has_unit(b) && (spelling_of_unit(a) != spelling_of_unit(b) || calendar_of(a) != calendar_of(b));
}

class InAnotherUnit final : public Source {
 public:
  InAnotherUnit(Pinned column, const Meta& wanted, UnitRatio ratio)
      : column_(std::move(column)),
        unit_(wanted["unit"].as<std::string>()),
        ratio_(ratio),
        outline_(column_.outline()) {
    if (!is_integer(outline_.dtype)) return;
    if (ratio.over != 1 && !is_numpy_time(wanted)) {
      outline_.dtype = DType::float64;
    } else if (outline_.dtype != DType::uint64) {
      outline_.dtype = DType::int64;
    }
  }

  Outline outline() const override { return outline_; }
  bool reads_in_part() const override { return !column_.source || column_.source->reads_in_part(); }
  std::vector<RowRange> missing_rows() const override { return missing_row_marks().ranges(); }
  RowMarks missing_row_marks() const override { return has_nan(outline_.dtype) ? RowMarks() : gaps_of(column_); }
  Array elements() const override { return converted(column_.elements()); }
  Array rows(std::size_t begin, std::size_t end) const override {
    return converted(column_.source ? column_.source->rows(begin, end) : column_.array.slice(begin, end));
  }

 private:
  template <class T>
  [[noreturn]] void refuse(T x, std::string_view why) const {
    throw Error(Errc::wrong_type, "convert the column", column_.name,
                fmt::format("{} {} {} in {}", +x, column_.meta()["unit"].as<std::string>(), why, unit_));
  }

  // One rounding, unless it must both multiply and divide.
  double scaled(double x) const {
    if (ratio_.over == 1) return x * ratio_.times;
    if (ratio_.times == 1) return x / ratio_.over;
    return static_cast<double>(static_cast<long double>(x) * ratio_.times / ratio_.over);
  }

  template <std::floating_point T>
  T scaled_float(T x) const {
    if (!is_finite(x)) return x;
    T result = 0;
    if (!convert(scaled(x), result) || !is_finite(result) || (result == 0 && x != 0)) refuse(x, "is out of range");
    return result;
  }

  // Up to the limit, neighbouring integers give different doubles.
  template <std::integral T>
  double scaled_fraction(T x) const {
    constexpr double limit = 0x1p52;
    const auto real = static_cast<double>(x);
    if (std::abs(real) <= limit) return scaled(real);
    const auto whole = scaled_whole<T>(x);
    if (std::abs(static_cast<double>(whole)) > limit) refuse(x, "would be rounded");
    return static_cast<double>(whole);
  }

  template <std::integral Wide, std::integral T>
  Wide scaled_whole(T x) const {
    std::int64_t times = 0;
    Wide over = 0, own = 0, result = 0;
    if (x == 0) return 0;
    if (!convert(x, own) || !convert(ratio_.over, over) || own % over != 0) refuse(x, "would be rounded");
    if (!convert(ratio_.times, times) || __builtin_mul_overflow(own / over, times, &result))
      refuse(x, "is out of range");
    return result;
  }

  template <class To, class From, class Scale>
  static Array each_scaled(const Array& rows, Scale scale) {
    std::vector<To> numbers(rows.size());
    std::ranges::transform(rows.numbers<From>(), numbers.begin(), scale);
    return Array(std::move(numbers)).reshaped(rows.shape()).with_gaps(rows.gaps());
  }

  template <std::integral Wide>
  Array converted_integers(const Array& rows) const {
    const Array wide = rows.astype(dtype_of<Wide>);
    if (is_float(outline_.dtype)) return each_scaled<double, Wide>(wide, [&](Wide x) { return scaled_fraction(x); });
    return each_scaled<Wide, Wide>(wide, [&](Wide x) { return scaled_whole<Wide>(x); });
  }

  Array converted(const Array& rows) const {
    const DefaultFloats floats;
    return visit(rows.dtype(), [&]<class T>(std::type_identity<T>) {
      if constexpr (Complex<T>) {
        return each_scaled<T, T>(rows, [&](T z) { return T(scaled_float(z.real()), scaled_float(z.imag())); });
      } else if constexpr (std::floating_point<T>) {
        return each_scaled<T, T>(rows, [&](T x) { return scaled_float(x); });
      } else {
        return converted_integers<std::conditional_t<dtype_of<T> == DType::uint64, std::uint64_t, std::int64_t>>(rows);
      }
    });
  }

  Pinned column_;
  std::string unit_;
  UnitRatio ratio_;
  Outline outline_;
};

std::string both_units(const Meta& own, const Meta& wanted) {
  return fmt::format("its unit is {} in one and {} in another", spelling_of_unit(wanted), spelling_of_unit(own));
}

}  // namespace

bool has_unit(const Meta& meta) { return meta["unit"].is<std::string>() && meta["unit"] != Meta(""); }

std::optional<std::string> why_unconvertible(const Meta& own, const Meta& wanted) {
  if (!have_unlike_units(own, wanted) || ratio_of_units(own, wanted) || time_shift(own, wanted)) return std::nullopt;
  if (const std::string ours = calendar_of(own), theirs = calendar_of(wanted);
      ours != theirs && !ours.empty() && !theirs.empty())
    return fmt::format("its calendar is {} in one and {} in another", printable(theirs), printable(ours));
  return both_units(own, wanted) + ", and no exact factor between them is known";
}

Pinned in_unit(Pinned column, const Meta& wanted) {
  if (!have_unlike_units(column.meta(), wanted)) return column;
  const auto refusal = [&](const std::string& why) {
    return Error(Errc::wrong_type, "convert the column", column.name, why);
  };
  if (const auto why = why_unconvertible(column.meta(), wanted)) throw refusal(*why);
  const UnitRatio ratio = ratio_of_units(column.meta(), wanted).value_or(UnitRatio());
  const TimeShift shift = time_shift(column.meta(), wanted).value_or(TimeShift());
  if (ratio.times != 1 || ratio.over != 1 || shift.changes_numbers()) {
    if (const DType dtype = column.outline().dtype; dtype == DType::string || dtype == DType::boolean)
      throw refusal(fmt::format("{}, and it holds {}", both_units(column.meta(), wanted), to_string(dtype)));
    column.source =
        shift.changes_numbers() ? shifted_times(column, shift) : std::make_shared<InAnotherUnit>(column, wanted, ratio);
    column.array = {};
  }
  label_with_unit(column, wanted);
  return column;
}

void label_with_unit(Pinned& column, const Meta& wanted) {
  if (!has_unit(wanted)) return;
  if (has_unit(column.meta()) && !have_unlike_units(column.meta(), wanted)) return;
  Meta meta = column.meta();
  if (meta.contains("units") && meta["units"] == meta["unit"]) meta.set("units", wanted["unit"]);  // NetCDF's word
  meta.set("unit", wanted["unit"]);
  if (calendar_of(meta) != calendar_of(wanted)) meta.set("calendar", calendar_of(wanted));
  if (is_numpy_time(meta)) meta.erase("time");
  if (is_numpy_time(wanted)) meta.set("time", wanted["time"]);
  column.set_meta(std::move(meta));
}

void inherit_unit(Pinned& aggregate, const Meta& directory) {
  constexpr auto in_the_same_unit = std::to_array<std::string_view>(
      {"mean", "first", "last", "min", "max", "min_abs", "max_abs", "median",  "q1",   "q3",
       "mode", "sum",   "l1",   "l2",  "sd",  "sd_pop",  "sem",     "sem_pop", "mcse", "err"});
  constexpr auto in_its_square = std::to_array<std::string_view>({"var", "var_pop", "sum_sq"});
  if (!has_unit(directory) || aggregate.kind != Kind::value || has_unit(aggregate.meta())) return;
  if (std::ranges::count(in_the_same_unit, aggregate.name) != 0) return label_with_unit(aggregate, directory);
  if (std::ranges::count(in_its_square, aggregate.name) == 0) return;
  const std::string unit = spelling_of_unit(directory);
  const bool is_compound = unit.find_first_of("/^* ") != std::string::npos;
  label_with_unit(aggregate, Meta::Object{{"unit", (is_compound ? '(' + unit + ')' : unit) + "^2"}});
}

}  // namespace datafs::detail

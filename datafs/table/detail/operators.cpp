#include "datafs/table/detail/operators.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "datafs/base/text.hpp"
#include "datafs/stats/reducer.hpp"
#include "datafs/table/detail/typed_loops.hpp"

namespace datafs::detail {
namespace {

using Items = std::span<const Item>;

bool is_missing(const Item& item) { return item.index() == 0; }
bool has_failed(const Item& item) {
  return std::visit([](const auto& x) { return is_failed(x); }, item);
}
bool is_whole(DType dtype) { return is_integer(dtype) || dtype == DType::boolean; }

// Long double holds every int64, uint64 and double exactly, so comparing in it is exact.
long double number(const Item& item) {
  return std::visit(
      []<class T>(const T& x) -> long double {
        if constexpr (std::is_arithmetic_v<T>) return static_cast<long double>(x);
        fail(Errc::wrong_type, "it takes real numbers, not {}", Text<T> ? "text" : "complex ones");
      },
      item);
}

double real(const Item& item) { return static_cast<double>(number(item)); }

std::string_view text(const Item& item) {
  if (!std::holds_alternative<std::string_view>(item)) fail(Errc::wrong_type, "it takes text, not numbers");
  return std::get<std::string_view>(item);
}

// Calls `each(items)` for every element of the result. Unless it `sees_missing`, a missing item gives a missing result,
// and one that has failed fails a float.
template <class Each>
Array elementwise(std::span<const Array> arguments, DType result, Each each, bool sees_missing = false) {
  std::optional<std::size_t> rows;
  Shape shape;
  for (const Array& argument : arguments) {
    if (!argument.is_scalar()) rows = std::max(rows.value_or(0), argument.rows());
    if (argument.cell().empty()) continue;
    if (!shape.empty() && shape != argument.cell()) {
      fail(Errc::wrong_shape, "rows of shape {} do not match rows of shape {}", to_string(shape),
           to_string(argument.cell()));
    }
    shape = argument.cell();
  }
  const std::size_t cell_size = count_of(shape);
  Builder out(result);
  std::vector<Item> items(arguments.size());
  for (std::size_t i = 0; i < rows.value_or(1) * cell_size; ++i) {
    for (std::size_t k = 0; k < items.size(); ++k) {
      const Array& argument = arguments[k];
      const std::size_t at = argument.is_scalar() ? 0 : argument.cell().empty() ? i / cell_size : i;
      items[k] = at < argument.size() ? argument.item(at) : Item();
    }
    if (!sees_missing && std::ranges::any_of(items, has_failed)) {
      out.push_item(has_nan(result) ? Item(failed_number<double>) : Item());
    } else {
      out.push_item(!sees_missing && std::ranges::any_of(items, is_missing) ? Item() : Item(each(Items(items))));
    }
  }
  if (rows) shape.insert(shape.begin(), *rows);
  return out.pin().reshaped(shape);
}

// These need no test for NaN, so their loops become vectors.
template <class Each>
constexpr bool keeps_nan = std::is_same_v<Each, std::plus<>> || std::is_same_v<Each, std::minus<>> ||
                           std::is_same_v<Each, std::multiplies<>> || std::is_same_v<Each, std::divides<>>;

// Of one argument, `each` gets it twice.
template <class Each>
Array in_floats(std::span<const Array> x, Each each) {
  if (!are_plain(x))
    return elementwise(x, DType::float64, [&](Items it) { return each(real(it[0]), real(it.back())); });
  if constexpr (keeps_nan<Each>) {
    return plain_loop<double>(x, each);
  } else {
    return plain_loop<double>(x, [&](double a, double b) {
      if (!std::isunordered(a, b)) return static_cast<double>(each(a, b));
      return is_failed(a) || is_failed(b) ? failed_number<double> : double{NAN};
    });
  }
}

// No operation gives more than it does at the corners of its arguments' ranges, or than those arguments are.
template <class Each>
bool stays_in_int64(std::span<const Array> x, Each each, bool divides) {
  const auto a = integer_bounds(x.front()), b = integer_bounds(x.back());
  if (!a || !b || (divides && b->first <= 0 && b->second >= 0)) return false;
  for (const long double first : {a->first, a->second}) {
    for (const long double last : {b->first, b->second}) {
      if (std::abs(each(first, last)) >= 0x1p63L) return false;
    }
  }
  return true;
}

// Arithmetic that stays in exact integers if all its arguments are integers.
template <class Each>
Array arithmetic(std::span<const Array> arguments, Each each, bool divides) {
  if (!std::ranges::all_of(arguments, is_whole, &Array::dtype)) return in_floats(arguments, each);
  if (are_plain(arguments) && stays_in_int64(arguments, each, divides))
    return plain_loop<std::int64_t>(arguments, each);
  return elementwise(arguments, DType::int64, [&](Items x) {
    const long double result = each(number(x.front()), number(x.back()));
    if (!__builtin_isfinite(result)) return Item();  // divided by 0
    if (std::abs(result) >= 0x1p63L)
      fail(Errc::too_large, "{} does not fit in int64; multiply by 1.0 to use floats", static_cast<double>(result));
    return Item(static_cast<std::int64_t>(result));
  });
}

template <class T>
T truncated_rest(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return a % b;
  } else {
    return std::fmod(a, b);
  }
}

// A whole number is its own floor, ceiling and rounding.
template <class T, class Round>
T rounded(T x, Round round) {
  if constexpr (std::is_integral_v<T>) {
    return x;
  } else {
    return round(x);
  }
}

// As in Python: the remainder has the divisor's sign.
template <class T>
T modulo(T a, T b) {
  const T rest = truncated_rest(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
T floor_divide(T a, T b) {
  if (b == 0) return a / b;
  const T rest = truncated_rest(a, b);
  return rounded((a - rest) / b, [](auto x) { return std::round(x); }) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
}

bool fits_int64(const Array& x) { return is_whole(x.dtype()) && x.dtype() != DType::uint64; }

// Whether doubles hold it exactly. A tensor cannot mark one of its elements as missing.
bool fits_doubles(const Array& x) {
  if (is_float(x.dtype())) return x.cell().empty() || !has_missing(x);
  const auto bounds = integer_bounds(x);
  return bounds && std::max(-bounds->first, bounds->second) < std::int64_t{1} << 53;
}

bool is_complete_truth(const Array& x) { return x.dtype() == DType::boolean && !x.has_missing_rows(); }

template <class Test>
Array compare(std::span<const Array> pair, Test test) {
  // 0.1 as typed should equal a float32 that was set to 0.1.
  std::array<Array, 2> sides = {pair[0], pair[1]};
  for (std::size_t k = 0; k < 2; ++k) {
    if (sides[1 - k].dtype() != DType::float32 || !sides[k].is_scalar() || sides[k].dtype() != DType::float64) continue;
    if (float narrow = 0; convert(sides[k].as<double>(), narrow)) sides[k] = narrow;
  }
  if (are_plain(sides) && std::ranges::all_of(sides, fits_int64)) return plain_loop<std::int64_t>(sides, test);
  if (are_plain(sides) && std::ranges::all_of(sides, fits_doubles)) return plain_loop<double>(sides, test);
  if (std::ranges::count(sides, DType::string, &Array::dtype) == 2 && sides[1].is_scalar() && !sides[1].is_missing(0)) {
    LargeArray truth(DType::boolean, sides[0].shape());
    for (std::size_t i = 0; i < sides[0].size(); ++i)
      truth.data<bool>()[i] =
          !sides[0].gaps().has(i / sides[0].cell_size()) && test(sides[0].text(i), sides[1].text(0));
    return truth.array().with_gaps(sides[0].gaps());
  }
  return elementwise(sides, DType::boolean, [&](Items x) {
    const bool is_text = std::holds_alternative<std::string_view>(x[0]);
    if (is_text != std::holds_alternative<std::string_view>(x[1]))
      fail(Errc::wrong_type, "text cannot be compared with a number");
    return is_text ? test(text(x[0]), text(x[1])) : test(number(x[0]), number(x[1]));
  });
}

// One side that is `decisive` settles it, even if the other is missing.
Array logic(std::span<const Array> pair, bool decisive) {
  if (are_plain(pair) && std::ranges::all_of(pair, is_complete_truth))
    return plain_loop<bool>(pair, [=](bool a, bool b) -> bool { return decisive ? a | b : a & b; });
  const auto each = [&](Items x) {
    const bool settled =
        std::ranges::any_of(x, [&](const Item& side) { return !is_missing(side) && (number(side) != 0) == decisive; });
    return settled ? Item(decisive) : std::ranges::any_of(x, is_missing) ? Item() : Item(!decisive);
  };
  return elementwise(pair, DType::boolean, each, true);
}

Array choose(std::span<const Array> x) {
  const auto dtype = common_dtype(x[1].dtype(), x[2].dtype());
  if (!dtype) fail(Errc::wrong_type, "one result is text and the other a number");
  if (are_plain(x) && is_complete_truth(x[0]) && !x[0].is_scalar() && *dtype == DType::float64) {
    const View<double> yes(x[1].astype(*dtype)), no(x[2].astype(*dtype));
    LargeArray chosen(*dtype, x[0].shape());
    for (std::size_t i = 0; i < x[0].size(); ++i) {
      const View<double>& side = x[0].numbers<bool>()[i] ? yes : no;
      chosen.data<double>()[i] = side[side.is_scalar() ? 0 : i];
    }
    return chosen.array();
  }
  return elementwise(
      x, *dtype, [](Items it) { return is_missing(it[0]) ? Item() : it[number(it[0]) != 0 ? 1 : 2]; }, true);
}

using Arguments = std::span<const Array>;
using Function = std::function<Array(Arguments)>;

Function of_real(double (*function)(double)) {
  return [=](Arguments x) { return in_floats(x, [=](double a, double /*same*/) { return function(a); }); };
}
template <class Each>
Function of_reals(Each each) {
  return [=](Arguments x) { return in_floats(x, each); };
}
Function test_of(bool (*test)(Items), bool sees_missing = false) {
  return [=](Arguments x) { return elementwise(x, DType::boolean, test, sees_missing); };
}
// What is missing comes as NaN.
Function test_of_real(bool (*test)(double)) {
  return [=](Arguments x) {
    if (are_plain(x))
      return plain_loop<double>(
          x, [=](double a, double /*same*/) { return test(a); }, false);
    return elementwise(
        x, DType::boolean, [=](Items it) { return test(is_missing(it[0]) ? NAN : real(it[0])); }, true);
  };
}

Array negated(Arguments x) {
  if (are_plain(x) && x[0].dtype() == DType::boolean)
    return plain_loop<bool>(x, [](bool a, bool /*same*/) { return !a; });
  return elementwise(x, DType::boolean, [](Items it) { return number(it[0]) == 0; });
}

Array missing_ones(Arguments x) {
  return is_real(x[0].dtype()) ? test_of_real([](double a) { return is_nan(a); })(x)
                               : test_of([](Items it) { return is_missing(it[0]) || has_failed(it[0]); }, true)(x);
}

Array power(Arguments x) {
  const bool squares = x[1].is_scalar() && is_real(x[1].dtype()) && !x[1].is_missing(0) && x[1].as<double>() == 2;
  if (squares) return in_floats(x.first(1), std::multiplies());
  return in_floats(x, [](double a, double b) { return b == 2 ? a * a : std::pow(a, b); });
}

template <class Each>
Function exact(Each each, bool divides = false) {
  return [=](Arguments x) { return arithmetic(x, each, divides); };
}
template <class Test>
Function comparison(Test test) {
  return [=](Arguments x) { return compare(x, test); };
}

// By name and number of arguments.
const std::map<std::pair<std::string, std::size_t>, Function>& functions() {
  static const std::map<std::pair<std::string, std::size_t>, Function> table = {
      {{"+", 2}, exact(std::plus())},
      {{"-", 2}, exact(std::minus())},
      {{"*", 2}, exact(std::multiplies())},
      {{"/", 2}, of_reals(std::divides())},
      {{"//", 2}, exact([](auto a, auto b) { return floor_divide(a, b); }, true)},
      {{"%", 2}, exact([](auto a, auto b) { return modulo(a, b); }, true)},
      {{"pow", 2}, power},
      {{"==", 2}, comparison(std::equal_to())},
      {{"!=", 2}, comparison(std::not_equal_to())},
      {{"<", 2}, comparison(std::less())},
      {{"<=", 2}, comparison(std::less_equal())},
      {{">", 2}, comparison(std::greater())},
      {{">=", 2}, comparison(std::greater_equal())},
      {{"and", 2}, [](Arguments x) { return logic(x, false); }},
      {{"or", 2}, [](Arguments x) { return logic(x, true); }},
      {{"not", 1}, negated},
      {{"-", 1}, exact([](auto a, auto /*same*/) { return -a; })},
      {{"abs", 1}, exact([](auto a, auto /*same*/) { return std::abs(a); })},
      {{"sign", 1}, exact([](auto a, auto /*same*/) { return static_cast<decltype(a)>((a > 0) - (a < 0)); })},
      {{"floor", 1}, exact([](auto a, auto /*same*/) { return rounded(a, [](auto x) { return std::floor(x); }); })},
      {{"ceil", 1}, exact([](auto a, auto /*same*/) { return rounded(a, [](auto x) { return std::ceil(x); }); })},
      {{"round", 1}, exact([](auto a, auto /*same*/) { return rounded(a, [](auto x) { return std::nearbyint(x); }); })},
      {{"min", 2}, exact([](auto a, auto b) { return a < b ? a : b; })},
      {{"max", 2}, exact([](auto a, auto b) { return a < b ? b : a; })},
      {{"sqrt", 1}, of_real(std::sqrt)},
      {{"exp", 1}, of_real(std::exp)},
      {{"log", 1}, of_real(std::log)},
      {{"log2", 1}, of_real(std::log2)},
      {{"log10", 1}, of_real(std::log10)},
      {{"sin", 1}, of_real(std::sin)},
      {{"cos", 1}, of_real(std::cos)},
      {{"tan", 1}, of_real(std::tan)},
      {{"asin", 1}, of_real(std::asin)},
      {{"acos", 1}, of_real(std::acos)},
      {{"atan", 1}, of_real(std::atan)},
      {{"tanh", 1}, of_real(std::tanh)},
      {{"sinh", 1}, of_real(std::sinh)},
      {{"cosh", 1}, of_real(std::cosh)},
      {{"asinh", 1}, of_real(std::asinh)},
      {{"acosh", 1}, of_real(std::acosh)},
      {{"atanh", 1}, of_real(std::atanh)},
      {{"erf", 1}, of_real(std::erf)},
      {{"atan2", 2}, of_reals([](double a, double b) { return std::atan2(a, b); })},
      {{"hypot", 2}, of_reals([](double a, double b) { return std::hypot(a, b); })},
      {{"isnan", 1}, missing_ones},
      {{"isinf", 1}, test_of_real([](double a) { return is_infinite(a); })},
      {{"isfinite", 1}, test_of_real([](double a) { return is_finite(a); })},
      {{"contains", 2}, test_of([](Items x) { return text(x[0]).find(text(x[1])) != std::string_view::npos; })},
      {{"startswith", 2}, test_of([](Items x) { return text(x[0]).starts_with(text(x[1])); })},
      {{"endswith", 2}, test_of([](Items x) { return text(x[0]).ends_with(text(x[1])); })},
      {{"len", 1},
       [](Arguments x) {
         return elementwise(x, DType::int64,
                            [](Items it) { return static_cast<std::int64_t>(count_code_points(text(it[0]))); });
       }},
      {{"if", 3}, choose},
  };
  return table;
}

}  // namespace

bool calls_a_reducer(const std::string& name) try {
  if (functions().contains({name, 1})) return false;
  static_cast<void>(Reducer(name));
  return true;
} catch (const Error&) {
  return false;
}

void check_function(const std::string& name, std::size_t arguments) {
  if (!functions().contains({name, arguments}))
    fail(Errc::malformed, "there is no function '{}' of {} argument{}", name, arguments, arguments == 1 ? "" : "s");
}

Array apply_function(const std::string& name, std::span<const Array> arguments) {
  return in_function(name, [&] { return functions().at({name, arguments.size()})(arguments); });
}

Array in_function(std::string_view name, const std::function<Array()>& work) try {
  return work();
} catch (const Error& error) {
  throw Error(error.code(), "", "", fmt::format("in '{}', {}", name, error.reason()));
}

}  // namespace datafs::detail

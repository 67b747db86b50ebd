#include "datafs/table/detail/operators.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "datafs/base/text.hpp"
#include "datafs/stats/detail/sample.hpp"
#include "datafs/stats/reducer.hpp"

namespace datafs::detail {
namespace {

using Items = std::span<const Item>;

bool is_missing(const Item& item) { return item.index() == 0; }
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

// Calls `each(items)` for every element of the result. Unless it `sees_missing`, a missing item gives a missing result.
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
    out.push_item(!sees_missing && std::ranges::any_of(items, is_missing) ? Item() : Item(each(Items(items))));
  }
  if (rows) shape.insert(shape.begin(), *rows);
  return out.pin().reshaped(shape);
}

// Arithmetic that stays in exact integers if all its arguments are integers.
template <class Each>
Array arithmetic(std::span<const Array> arguments, Each each) {
  if (!std::ranges::all_of(arguments, is_whole, &Array::dtype)) {
    return elementwise(arguments, DType::float64, [&](Items x) { return each(real(x.front()), real(x.back())); });
  }
  return elementwise(arguments, DType::int64, [&](Items x) {
    const long double result = each(number(x.front()), number(x.back()));
    if (!__builtin_isfinite(result)) return Item();  // divided by 0
    if (std::abs(result) >= 0x1p63L)
      fail(Errc::too_large, "{} does not fit in int64; multiply by 1.0 to use floats", static_cast<double>(result));
    return Item(static_cast<std::int64_t>(result));
  });
}

// As in Python: the remainder has the divisor's sign.
template <class T>
T modulo(T a, T b) {
  const T rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
T floor_divide(T a, T b) {
  const T rest = std::fmod(a, b);
  return b == 0 ? a / b : std::round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
}

template <class Test>
Array compare(std::span<const Array> pair, Test test) {
  // 0.1 as typed should equal a float32 that was set to 0.1.
  std::array<Array, 2> sides = {pair[0], pair[1]};
  for (std::size_t k = 0; k < 2; ++k) {
    if (sides[1 - k].dtype() != DType::float32 || !sides[k].is_scalar() || sides[k].dtype() != DType::float64) continue;
    if (float narrow = 0; convert(sides[k].as<double>(), narrow)) sides[k] = narrow;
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
  return elementwise(
      x, *dtype, [](Items it) { return is_missing(it[0]) ? Item() : it[number(it[0]) != 0 ? 1 : 2]; }, true);
}

using Arguments = std::span<const Array>;
using Function = std::function<Array(Arguments)>;

Function of_real(double (*function)(double)) {
  return [=](Arguments x) { return elementwise(x, DType::float64, [&](Items it) { return function(real(it[0])); }); };
}
Function of_reals(double (*function)(double, double)) {
  return [=](Arguments x) {
    return elementwise(x, DType::float64, [&](Items it) { return function(real(it[0]), real(it[1])); });
  };
}
Function test_of(bool (*test)(Items), bool sees_missing = false) {
  return [=](Arguments x) { return elementwise(x, DType::boolean, test, sees_missing); };
}
template <class Each>
Function exact(Each each) {
  return [=](Arguments x) { return arithmetic(x, each); };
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
      {{"/", 2}, of_reals([](double a, double b) { return a / b; })},
      {{"//", 2}, exact([](auto a, auto b) { return floor_divide(a, b); })},
      {{"%", 2}, exact([](auto a, auto b) { return modulo(a, b); })},
      {{"pow", 2}, of_reals(std::pow)},
      {{"==", 2}, comparison(std::equal_to())},
      {{"!=", 2}, comparison(std::not_equal_to())},
      {{"<", 2}, comparison(std::less())},
      {{"<=", 2}, comparison(std::less_equal())},
      {{">", 2}, comparison(std::greater())},
      {{">=", 2}, comparison(std::greater_equal())},
      {{"and", 2}, [](Arguments x) { return logic(x, false); }},
      {{"or", 2}, [](Arguments x) { return logic(x, true); }},
      {{"not", 1}, test_of([](Items x) { return number(x[0]) == 0; })},
      {{"-", 1}, exact([](auto a, auto /*same*/) { return -a; })},
      {{"abs", 1}, exact([](auto a, auto /*same*/) { return std::abs(a); })},
      {{"sign", 1}, exact([](auto a, auto /*same*/) { return static_cast<decltype(a)>(a > 0   ? 1
                                                                                      : a < 0 ? -1
                                                                                              : 0); })},
      {{"floor", 1}, exact([](auto a, auto /*same*/) { return std::floor(a); })},
      {{"ceil", 1}, exact([](auto a, auto /*same*/) { return std::ceil(a); })},
      {{"round", 1}, exact([](auto a, auto /*same*/) { return std::nearbyint(a); })},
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
      {{"atan2", 2}, of_reals(std::atan2)},
      {{"hypot", 2}, of_reals(std::hypot)},
      {{"isnan", 1}, test_of([](Items x) { return is_missing(x[0]); }, true)},
      {{"isinf", 1}, test_of([](Items x) { return !is_missing(x[0]) && is_infinite(real(x[0])); }, true)},
      {{"isfinite", 1}, test_of([](Items x) { return !is_missing(x[0]) && is_finite(real(x[0])); }, true)},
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

std::optional<Reducer> reducer_named(const std::string& name) try { return Reducer(name); } catch (const Error&) {
  return std::nullopt;
}

}  // namespace

Array apply_function(const std::string& name, std::span<const Array> arguments) {
  const auto found = functions().find({name, arguments.size()});
  const auto reducer = found == functions().end() && arguments.size() == 1 ? reducer_named(name) : std::nullopt;
  if (reducer) return reduce(arguments[0].reshaped({arguments[0].size()}), *reducer);
  if (found == functions().end())
    fail(Errc::malformed, "there is no function '{}' of {} argument{}", name, arguments.size(),
         arguments.size() == 1 ? "" : "s");
  try {
    return found->second(arguments);
  } catch (const Error& error) {
    throw Error(error.code(), "", "", fmt::format("in '{}', {}", name, error.reason()));
  }
}

Array element_at(const Array& column, const Shape& index) {
  const Shape& cell = column.cell();
  if (!std::ranges::equal(index, cell, std::less()))
    fail(Errc::wrong_shape, "rows of shape {} have no element {}", to_string(cell), to_string(index));
  std::size_t element = 0;
  for (std::size_t d = 0; d < cell.size(); ++d) element = element * cell[d] + index[d];
  return column_of(column, element);
}

}  // namespace datafs::detail

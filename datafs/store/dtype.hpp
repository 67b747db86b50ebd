// Element types: the one list of them, the one dispatch, and the one rule for converting between them.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "datafs/store/floats.hpp"

namespace datafs {

enum class DType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  complex64,
  complex128,
  string,
};

/// Extents, outermost first. Empty for a scalar.
using Shape = std::vector<std::size_t>;

/// "bool", "int8", …, "complex128", "string".
std::string_view to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);
/// As numpy prints it: "()", "(3,)", "(3, 5)".
std::string to_string(const Shape& shape);

constexpr bool is_integer(DType dtype) { return dtype >= DType::int8 && dtype <= DType::uint64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::uint64; }
constexpr bool is_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }
constexpr bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }
/// Bool, integer or float: what has an order and converts to double.
constexpr bool is_real(DType dtype) { return dtype <= DType::float64; }
/// Whether missing is NaN. The other types record their missing rows.
constexpr bool has_nan(DType dtype) { return is_float(dtype) || is_complex(dtype); }

namespace detail {

template <class T>
concept Complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
template <class T>
concept Number = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || Complex<T>;
template <class T>
concept Text = std::is_convertible_v<const T&, std::string_view>;

}  // namespace detail

/// A C++ type that a value can hold.
template <class T>
concept Element = detail::Number<T> || std::is_same_v<T, std::string>;

template <Element T>
inline constexpr DType dtype_of = [] {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_integral_v<T>) {
    const int step = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? DType::int8 : DType::uint8) + step);
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else if constexpr (detail::Complex<T>) {
    return sizeof(T) == 8 ? DType::complex64 : DType::complex128;
  } else {
    return DType::string;
  }
}();

/// Calls `visitor(std::type_identity<T>{})` with the C++ type of `dtype`.
template <class Visitor>
constexpr decltype(auto) visit(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::boolean: return visitor(std::type_identity<bool>{});
    case DType::int8: return visitor(std::type_identity<std::int8_t>{});
    case DType::int16: return visitor(std::type_identity<std::int16_t>{});
    case DType::int32: return visitor(std::type_identity<std::int32_t>{});
    case DType::int64: return visitor(std::type_identity<std::int64_t>{});
    case DType::uint8: return visitor(std::type_identity<std::uint8_t>{});
    case DType::uint16: return visitor(std::type_identity<std::uint16_t>{});
    case DType::uint32: return visitor(std::type_identity<std::uint32_t>{});
    case DType::uint64: return visitor(std::type_identity<std::uint64_t>{});
    case DType::float32: return visitor(std::type_identity<float>{});
    case DType::float64: return visitor(std::type_identity<double>{});
    case DType::complex64: return visitor(std::type_identity<std::complex<float>>{});
    case DType::complex128: return visitor(std::type_identity<std::complex<double>>{});
    case DType::string: break;
  }
  return visitor(std::type_identity<std::string>{});
}

namespace detail {

/// Bytes per element in a buffer. For a string that is its end offset; the text lies elsewhere.
constexpr std::size_t item_size(DType dtype) {
  return visit(dtype, []<class T>(std::type_identity<T>) { return Number<T> ? sizeof(T) : sizeof(std::uint64_t); });
}

/// The product of the extents. Throws `Errc::too_large` past the rank limit or the address space.
std::size_t count_of(const Shape& shape);

/// The narrowest of the usual wide types that holds both, if there is one.
std::optional<DType> common_dtype(DType a, DType b);

template <class T>
bool is_nan(const T& x) {
  if constexpr (Complex<T>) {
    return is_nan(x.real()) || is_nan(x.imag());
  } else if constexpr (std::is_floating_point_v<T>) {
    return magnitude_bits(x) > FloatBits<T>::infinity;
  } else {
    return false;
  }
}

template <class T>
requires(!std::floating_point<T>) bool is_failed(const T& x) {
  if constexpr (Complex<T>) {
    return is_failed(x.real()) || is_failed(x.imag());
  } else {
    return false;
  }
}

template <class T>
bool is_gap(const T& x) {
  return is_nan(x) && !is_failed(x);
}

/// Converts if nothing but floating-point rounding is lost.
template <Number To, Number From>
bool convert(From from, To& to) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_same_v<To, From>) {
    to = from;
    return true;
  } else if constexpr (Complex<To>) {
    typename To::value_type real{};
    typename To::value_type imag{};
    bool fits = false;
    if constexpr (Complex<From>) {
      fits = convert(from.real(), real) && convert(from.imag(), imag);
    } else {
      fits = convert(from, real);
    }
    to = {real, imag};
    return fits;
  } else if constexpr (Complex<From>) {
    return magnitude_bits(from.imag()) == 0 && convert(from.real(), to);
  } else if constexpr (std::is_floating_point_v<To> && std::is_floating_point_v<From>) {
    return convert_float(from, to);
  } else if constexpr (std::is_floating_point_v<To>) {
    to = static_cast<To>(from);
    return true;
  } else if constexpr (std::is_floating_point_v<From>) {
    if (!is_ordinary(from)) return false;
    // Both bounds are powers of two, and so exact.
    const From past_max = static_cast<From>(std::uint64_t{1} << (Limits::digits - 1)) * 2;
    if (!(from >= static_cast<From>(Limits::min()) && from < past_max)) return false;
    to = static_cast<To>(from);
    return static_cast<From>(to) == from;
  } else {
    to = static_cast<To>(from);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
    return std::cmp_equal(+to, +from);
  }
}

}  // namespace detail
}  // namespace datafs

#include "datafs/store/dtype.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "datafs/base/error.hpp"
#include "datafs/store/limits.hpp"

namespace datafs {
namespace {

constexpr std::array<std::string_view, 14> names = {"bool",    "int8",      "int16",      "int32",  "int64",
                                                    "uint8",   "uint16",    "uint32",     "uint64", "float32",
                                                    "float64", "complex64", "complex128", "string"};

}  // namespace

std::string_view to_string(DType dtype) { return names.at(static_cast<std::size_t>(dtype)); }

std::optional<DType> parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<DType>(found - names.begin());
}

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::size_t detail::count_of(const Shape& shape) {
  if (shape.size() > limits::rank) {
    fail(Errc::too_large, "{} dimensions are more than the limit of {}", shape.size(), limits::rank);
  }
  // Zero extents are left out of the check, so that no product of some of the extents overflows either.
  constexpr std::size_t most = std::size_t{1} << 56;
  std::size_t count = 1;
  for (const std::size_t extent : shape) {
    if (extent > most / count) fail(Errc::too_large, "the shape {} is too large", to_string(shape));
    count *= std::max<std::size_t>(extent, 1);
  }
  return std::ranges::find(shape, 0) == shape.end() ? count : 0;
}

std::optional<DType> detail::common_dtype(DType a, DType b) {
  if (a == b) return a;
  const DType high = std::max(a, b);
  const DType low = std::min(a, b);
  if (high == DType::string) return std::nullopt;
  if (is_complex(high)) return DType::complex128;
  if (is_float(high)) return DType::float64;
  return high == DType::uint64 && (is_unsigned(low) || low == DType::boolean) ? DType::uint64 : DType::int64;
}

}  // namespace datafs

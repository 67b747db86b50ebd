#include "datafs/store/failures.hpp"

#include <algorithm>

#include "datafs/store/builder.hpp"

namespace datafs::detail {
namespace {

// Only a NaN's magnitude exceeds infinity's. Without a branch, the compiler makes vectors of this.
template <std::floating_point T>
bool holds_nan(std::span<const T> numbers) {
  typename FloatBits<T>::Word differences = 0;
  for (const T& x : numbers) differences |= FloatBits<T>::infinity - magnitude_bits(x);
  return (differences & FloatBits<T>::sign) != 0;
}

bool holds_nan(const Array& array) {
  if (array.dtype() == DType::float32 || array.dtype() == DType::complex64) return holds_nan(array.bytes().as<float>());
  return has_nan(array.dtype()) && holds_nan(array.bytes().as<double>());
}

}  // namespace

bool needs_marking(const Array& array, DType dtype) { return array.is_given() && has_nan(dtype) && holds_nan(array); }

Array with_failures_marked(const Array& array) {
  if (!holds_nan(array)) return array;
  Builder copy(array);
  mark_failures(array.dtype(), copy.edit(), copy.byte_size());
  return copy.pin();
}

}  // namespace datafs::detail

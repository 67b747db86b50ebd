#include "datafs/store/failures.hpp"

#include <algorithm>

#include "datafs/store/builder.hpp"

namespace datafs::detail {
namespace {

bool holds_nan(const Array& array) {
  return visit(array.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (has_nan(dtype_of<T>))
      return std::ranges::any_of(array.numbers<T>(), [](const T& x) { return is_nan(x); });
    return false;
  });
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

// Telling a NaN that a program has given from a gap.
#pragma once

#include <cstring>

#include "datafs/store/array.hpp"

namespace datafs {

/// The bits of the NaN by which a binding leaves one element of a row unset. It is stored as an ordinary gap.
template <std::floating_point T>
inline constexpr auto unset_bits = detail::FloatBits<T>::quiet_nan |
                                   (detail::FloatBits<T>::failed ^ detail::FloatBits<T>::quiet_nan) << 1;

}  // namespace datafs

namespace datafs::detail {

/// Makes `failed_number` of each NaN among `size` bytes of elements. It works on their bits, so `-ffast-math` cannot
/// change it.
template <class T>
void mark_failures(void* elements, std::size_t size) noexcept {
  if constexpr (Complex<T>) {
    mark_failures<typename T::value_type>(elements, size);
  } else if constexpr (std::floating_point<T>) {
    using Bits = FloatBits<T>;
    for (std::size_t at = 0; at < size; at += sizeof(T)) {
      typename Bits::Word word = 0;
      std::memcpy(&word, static_cast<char*>(elements) + at, sizeof word);
      if (word << 1 <= Bits::infinity << 1) [[likely]] {
        continue;
      }
      word = word == unset_bits<T> ? Bits::quiet_nan : Bits::failed;
      std::memcpy(static_cast<char*>(elements) + at, &word, sizeof word);
    }
  }
}

inline void mark_failures(DType dtype, void* elements, std::size_t size) noexcept {
  visit(dtype, [&]<class T>(std::type_identity<T>) { mark_failures<T>(elements, size); });
}

/// `x`, or `failed_number` for a NaN.
template <Number T>
T with_failure_marked(T x) noexcept {
  mark_failures<T>(&x, sizeof x);
  return x;
}

Array with_failures_marked(const Array& array);
/// Whether `array` must be marked before it is added to a value of type `dtype`. For text, NaN stands for a gap.
bool needs_marking(const Array& array, DType dtype);

}  // namespace datafs::detail

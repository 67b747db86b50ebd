// C++ values to `Array` and back. `borrow` may point into its argument; `from` converts without loss or throws.
#pragma once

#include <iterator>
#include <span>
#include <vector>

#include "datafs/store/builder.hpp"

namespace datafs::detail {

template <class T>
concept Single = Number<T> || Text<T>;

template <class T>
using ItemOf = std::remove_cvref_t<decltype(*std::begin(std::declval<const T&>()))>;

// Anything with a shape needs its own converter, so that it is never flattened by mistake.
template <class T>
concept FlatRange = !Text<T> && Single<ItemOf<T>> && !requires(const T& x) {
  x.shape();
};

/// `array` in `dtype`, for a container that cannot mark missing rows: they are an error unless they become NaN.
inline Array without_gaps(const Array& array, DType dtype) {
  Array converted = array.astype(dtype);
  if (converted.has_missing_rows()) fail_conversion({}, dtype);
  return converted;
}

template <class Range>
Array collect(const Range& range) {
  using T = ItemOf<Range>;
  if constexpr (Text<T>) {
    Builder builder(DType::string);
    for (const auto& text : range) builder.push_text(text);
    return builder.pin();
  } else {
    Builder builder(dtype_of<T>);
    for (const T x : range) builder.push(x);
    return builder.pin();
  }
}

/// Takes over a container of contiguous numbers without copying them.
template <class Container>
Array adopt(Container container, const Shape& shape) {
  using T = typename Container::value_type;
  const auto owner = std::make_shared<const Container>(std::move(container));
  return Array::from_bytes(dtype_of<T>, shape, Bytes::adopt(owner, owner->data(), owner->size() * sizeof(T)));
}

template <Single T>
struct Converter<T> {
  static Array borrow(const T& x) {
    if constexpr (Number<T>) {
      return Array::from_bytes(dtype_of<T>, {}, Bytes::borrow(&x, sizeof x));
    } else {
      Builder builder(DType::string);
      builder.push_text(x);
      return builder.pin().reshaped({});
    }
  }
  static auto from(const Array& array) {
    if (array.size() != 1) fail(Errc::wrong_shape, "it has shape {}, not one element", to_string(array.shape()));
    return T(View<T>(without_gaps(array, dtype_of<T>))[0]);
  }
};

template <FlatRange T>
struct Converter<T> {
  using E = ItemOf<T>;
  static Array borrow(const T& range) {
    if constexpr (Number<E> && requires { std::data(range); }) {
      const std::size_t size = std::size(range);
      return Array::from_bytes(dtype_of<E>, {size}, Bytes::borrow(std::data(range), size * sizeof(E)));
    } else {
      return collect(range);
    }
  }
  static Array borrow(T&& vector) requires(Number<E> && !std::is_same_v<E, bool> && std::is_same_v<T, std::vector<E>>) {
    const Shape shape{vector.size()};
    return adopt(std::move(vector), shape);
  }
  static auto from(const Array& array) {
    if (std::ranges::enable_borrowed_range<T> && array.dtype() != dtype_of<E>) {
      fail(Errc::wrong_type, "it holds {}, and a span cannot own them as {}; get a vector", to_string(array.dtype()),
           to_string(dtype_of<E>));
    }
    const View<E> view(without_gaps(array, dtype_of<E>));
    return T(view.begin(), view.end());
  }
};

template <class T>
requires std::is_base_of_v<Array, T>
struct Converter<T> {
  static Array borrow(const Array& array) { return array; }
  static T from(const Array& array) {
    if constexpr (std::is_same_v<T, Array>) {
      return array;
    } else {
      return T(array.astype(dtype_of<typename T::value_type>));
    }
  }
};

template <ArrayLike T>
Array borrow(T&& x) {
  if constexpr (std::is_base_of_v<Array, std::remove_cvref_t<T>>) {
    return std::forward<T>(x);
  } else {
    return Converter<std::remove_cvref_t<T>>::borrow(std::forward<T>(x)).as_given(true);
  }
}

/// How the shape of an appended array is understood.
enum class Rows {
  one,       ///< A cell, perhaps flat.
  one_or_n,  ///< That, or `(n, cell…)`.
  n,         ///< `(n, cell…)`, perhaps flat.
};

/// `input` with shape `(n, cell…)`. Throws `Errc::wrong_shape` if it does not fit.
Array as_rows(const Array& input, const Shape& cell, Rows how);
/// The cell of a value that is made by appending `input`.
inline Shape cell_for(const Array& input, Rows how) { return how == Rows::n ? input.cell() : input.shape(); }

}  // namespace datafs::detail

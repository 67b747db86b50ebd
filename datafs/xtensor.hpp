// xtensor in and out of a store. With this header, `set`, `append` and `get` take xtensor expressions too.
#pragma once

#if __has_include(<xtensor/containers/xarray.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xarray.hpp>
#include <xtensor/xtensor.hpp>
#endif

#include "datafs/store/series.hpp"

namespace datafs {

/// A read-only xtensor over the elements of `view`, which it keeps alive.
template <detail::Number T>
auto as_xtensor(const View<T>& view) {
  return xt::adapt_smart_ptr(view.data(), view.shape(), std::make_shared<const View<T>>(view));
}

/// A writable xtensor over the elements of `edit`, for use while that guard lasts. Assigning something of another
/// size throws.
template <class T>
auto as_xtensor(const Edit<T>& edit) {
  return xt::adapt(edit.data(), edit.size(), xt::no_ownership(), edit.shape());
}
template <class T>
void as_xtensor(const Edit<T>&&) = delete;

namespace detail {

template <class T>
concept Expression = xt::is_xexpression<T>::value && Element<typename T::value_type>;

template <class T>
concept OwnsElements = std::is_same_v<T, typename T::temporary_type>;

template <Expression T>
struct Converter<T> {
  using E = typename T::value_type;
  static constexpr bool row_major = T::static_layout == xt::layout_type::row_major && T::contiguous_layout;

  static Shape shape_of(const T& x) { return Shape(x.shape().begin(), x.shape().end()); }

  static Array borrow(const T& x) {
    const Shape shape = shape_of(x);
    const std::size_t size = count_of(shape);
    if constexpr (!Number<E>) {
      return collect(x).reshaped(shape);
    } else if constexpr (row_major && xt::has_data_interface<T>::value) {
      return Array::from_bytes(dtype_of<E>, shape, Bytes::borrow(x.data() + x.data_offset(), size * sizeof(E)));
    } else {
      Buffer elements(size * sizeof(E));
      std::copy_n(x.template begin<xt::layout_type::row_major>(), size, reinterpret_cast<E*>(elements.edit()));
      return Array::from_bytes(dtype_of<E>, shape, elements.bytes());
    }
  }
  static Array borrow(T&& x) requires(Number<E>&& row_major&& OwnsElements<T>) {
    const Shape shape = shape_of(x);
    return adopt(std::move(x), shape);
  }

  static T from(const Array& array) {
    const View<E> view(without_gaps(array, dtype_of<E>));
    const Shape shape = view.shape();
    if constexpr (requires { std::tuple_size<typename T::shape_type>::value; }) {
      constexpr std::size_t rank = std::tuple_size_v<typename T::shape_type>;
      if (shape.size() != rank) fail(Errc::wrong_shape, "it has shape {}, not {} dimensions", to_string(shape), rank);
    }
    T out;
    out.resize(shape);
    std::copy(view.begin(), view.end(), out.template begin<xt::layout_type::row_major>());
    return out;
  }
};

}  // namespace detail
}  // namespace datafs

// A caller's `dtype, rank, shape, data`, and the arrays that go back.
#pragma once

#include "bindings/c/boundary.hpp"

namespace datafs::c {

DType checked_dtype(int dtype);
Shape checked_shape(int rank, const std::size_t* shape);

struct Tensor {
  int dtype;
  int rank;
  const std::size_t* shape;
  const void* data;

  /// A copy.
  Array array() const;

  /// Calls `take` with the number itself if it is one of the usual scalars, which is quicker, and else with `array()`.
  template <class Take>
  [[gnu::always_inline]] void give(Take take) const {
    if (rank == 0 && data != nullptr) [[likely]] {
      if (dtype == DATAFS_FLOAT64) return take(scalar<double>());
      if (dtype == DATAFS_FLOAT32) return take(scalar<float>());
      if (dtype == DATAFS_INT32) return take(scalar<std::int32_t>());
      if (dtype == DATAFS_INT64) return take(scalar<std::int64_t>());
    }
    give_array(*this, take);
  }

 private:
  template <class T>
  T scalar() const {
    T x;
    std::memcpy(&x, data, sizeof x);
    return x;
  }
  template <class Take>
  [[gnu::noinline]] static void give_array(Tensor tensor, Take take) {
    take(tensor.array());
  }
};

/// An array, with what C wants pointers to.
struct Lent {
  Lent(Array array);
  Array array;
  Shape shape;
  std::vector<std::string> texts;
};

}  // namespace datafs::c

// NOLINTNEXTLINE(readability-identifier-naming)
struct datafs_array : datafs::c::Holder<datafs_array, datafs::c::Lent> {
  datafs_array(datafs::Array array) : Holder(std::move(array)) {}
  static constexpr char type_name[] = "datafs_array";
};

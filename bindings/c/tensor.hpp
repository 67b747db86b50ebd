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

/// C gives a `Row` as a directory.
Row values_below(const Dir& dir, const Path& path = {});

/// A flat shape fits any with as many elements, but (3, 2) does not fit (2, 3).
void check_fits(const Array& array, const Shape& room);

/// Gives `copy` what was read at `path`, as `dtype`, if it fits the caller's room and no row is missing.
template <class Copy>
void hand_over(const Array& stored, const Path& path, DType dtype, const Shape& room, const void* destination,
               Copy copy) {
  if (!stored.empty()) given(destination, "the destination");
  doing("read", path.string(), [&] {
    check_fits(stored, room);
    const Array array = stored.astype(dtype);
    if (array.has_missing_rows())
      fail(Errc::wrong_type, "row {} is missing, which {} cannot say", array.missing_rows()[0].begin, to_string(dtype));
    if (!array.empty()) copy(array);
  });
}

void copy_numbers(const Array& stored, const Path& path, DType dtype, const Shape& room, void* data);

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

// HDF5's types as ours, and back.
#pragma once

#include <functional>

#include "datafs/formats/hdf5/library.hpp"
#include "datafs/store/meta.hpp"

namespace datafs::detail::hdf5 {

/// A part of a record that becomes one value.
struct Leaf {
  /// The members that lead to it. None unless the type is compound.
  std::vector<std::string> path;
  DType dtype = DType::float64;
  /// The extents of an array type.
  Shape cell;
  std::size_t offset = 0;
  /// Of one element.
  std::size_t size = 0;
  bool is_text_pointer = false;
  /// The names of an enumeration's numbers.
  Meta labels;
};

/// How the records of a type lie in memory once they are read.
struct Layout {
  /// Invalid if there are no leaves.
  Handle type;
  std::size_t size = 0;
  std::vector<Leaf> leaves;
  /// What is left out or rounded, each to follow the name of its owner in a warning.
  std::vector<std::string> losses;
};

Layout layout_of(hid_t file_type);
/// An array of this shape for each leaf. It frees the text that the library has made for the records.
std::vector<Array> take_leaves(const Layout& layout, const std::shared_ptr<char>& records, const Shape& shape);
/// What comes before the first NUL. Bytes that are not UTF-8 become escapes.
std::string padded_text(std::string_view bytes);
/// Nothing for a dataspace that is null.
std::optional<Shape> shape_of(hid_t space);

/// As h5py has them.
Handle type_of(DType dtype);
Handle space_of(const Shape& shape);
/// Calls `write` with the elements as `type_of` has them. Throws `Errc::wrong_type` for text that has a NUL.
void with_elements(const Array& array, const std::function<void(const void*)>& write);

}  // namespace datafs::detail::hdf5

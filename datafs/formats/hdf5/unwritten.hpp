// Which elements of a dataset have no place in the file, since nobody wrote them.
#pragma once

#include "datafs/formats/hdf5/library.hpp"
#include "datafs/formats/hdf5/stored_value.hpp"

namespace datafs::detail::hdf5 {

/// Of the rows from `first_row` on, which have the shape `part`. What lies past the dataset's extent is unwritten too.
/// Ask before reading them, since the library takes a chunk in its cache for a written one.
Mask unwritten_elements(hid_t dataset, std::size_t first_row, const Shape& part);
/// The same for any of a dataset that is shown with this shape. It walks the whole index of chunks.
bool has_unwritten_elements(hid_t dataset, const Shape& shape);
/// Whether its last element is unwritten.
bool ends_unwritten(hid_t dataset);

/// The extents of its chunks. None if it has no chunks.
Shape chunk_shape(hid_t creation);

}  // namespace datafs::detail::hdf5

// Reading the elements of a dataset, whatever they mean.
#pragma once

#include "datafs/formats/hdf5/file.hpp"
#include "datafs/formats/hdf5/types.hpp"

namespace datafs::detail::hdf5 {

struct ReadingOptions {
  /// It is larger than the dataset's extent where NetCDF has a longer dimension.
  Shape shape;
  /// Whether single characters are read as bytes.
  bool is_characters = false;
  /// Is called, within a `Session`, when elements turn out to be unwritten. It may be empty.
  std::function<void()> on_unwritten;
};

/// One for each leaf of the dataset's layout. What was never written is missing.
std::vector<StoredValue> stored_leaves(const std::shared_ptr<OpenedFile>& file, hid_t dataset, hid_t creation,
                                       const Layout& layout, ReadingOptions options);

}  // namespace datafs::detail::hdf5

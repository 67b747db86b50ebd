// A dataset as a lazy node: a value, or a directory of values if its type is compound.
#pragma once

#include "datafs/formats/hdf5/attributes.hpp"
#include "datafs/formats/hdf5/file.hpp"

namespace datafs::detail::hdf5 {

/// Nothing if it cannot be shown, which `warn` is told in words that follow its name.
std::optional<Pinned> dataset_node(const std::shared_ptr<OpenedFile>& file, hid_t dataset, bool is_netcdf,
                                   const Warn& warn);

}  // namespace datafs::detail::hdf5

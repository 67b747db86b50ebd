#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail::hdf5 {

struct WriteOptions {
  bool compress = false;
  /// Keeps metadata from being taken for NetCDF's packing, and names the dimensions and the types that NetCDF reads
  /// only by name.
  bool is_netcdf = false;
};

/// Holds one value in memory at a time.
void write(const Pinned& node, WriteOptions options, Sink& sink);

}  // namespace datafs::detail::hdf5

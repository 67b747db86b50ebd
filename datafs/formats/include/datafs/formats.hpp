// Other programs' files: compressed ones, tar, HDF5, NetCDF-4 and TensorBoard's. docs/formats.md has the rules.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs {

/// Registers the formats that this build has, except those whose extension is taken. It may be called again.
void register_formats();

}  // namespace datafs

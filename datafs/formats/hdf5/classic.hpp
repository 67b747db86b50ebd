// NetCDF-3, in its three variants: classic, with 64-bit offsets, and with 64-bit data (CDF-5). A header lists the
// dimensions, the attributes and the variables. The numbers follow, big-endian. Variables that run along the unlimited
// dimension take turns, with one row each in every record.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail::hdf5 {

Pinned read_classic(const InputFile& file);

}  // namespace datafs::detail::hdf5

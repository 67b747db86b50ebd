// What can be known of HDF5 and NetCDF without libhdf5, and the module that stands on it.
#pragma once

#include "datafs/formats/hdf5/write.hpp"

namespace datafs::detail::hdf5 {

inline constexpr std::string_view signature = "\x89HDF\r\n\x1A\n";

inline bool starts_as_classic(std::string_view start) {
  return start.starts_with("CDF\1") || start.starts_with("CDF\2") || start.starts_with("CDF\5");
}

struct Module {
  Pinned (*read)(const InputFile& file, bool is_netcdf);
  decltype(&hdf5::write) write;
};

}  // namespace datafs::detail::hdf5

extern "C" const datafs::detail::hdf5::Module datafs_hdf5;

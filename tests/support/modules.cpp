// Tests that hold the library's insides hold the modules too, which would otherwise load a second copy of it.
#include "datafs/formats/archive/libarchive.hpp"
#include "datafs/formats/hdf5/module.hpp"
#include "datafs/formats/module.hpp"

const void* datafs::load_module([[maybe_unused]] const std::string& name) {
#ifdef DATAFS_WITH_HDF5
  if (name == "hdf5") return &datafs_hdf5;
#endif
#ifdef DATAFS_WITH_ARCHIVE
  if (name == "libarchive") return &datafs_libarchive;
#endif
  throw std::logic_error("there is no such module");
}

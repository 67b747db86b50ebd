// The module that stands on libarchive.
#pragma once

#include "datafs/formats/archive/tensorfs.hpp"

namespace datafs::detail {

struct LibarchiveModule {
  TarMembers (*tar_members)(const InputFile& file);
  /// Of bzip2 or xz. Anything else is written as it is.
  void (*unpack)(const InputFile& file, Sink& sink);
};

}  // namespace datafs::detail

extern "C" const datafs::detail::LibarchiveModule datafs_libarchive;

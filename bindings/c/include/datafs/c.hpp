// One store in C++ and in C or Fortran.
#pragma once

#include "datafs/datafs.h"
#include "datafs/store/dir.hpp"

namespace datafs {

/// A new handle on the same directory, for `datafs_free`.
datafs_dir* to_c(const Dir& dir);
/// The directory behind a handle. Throws `std::errc::invalid_argument` if it is null, or of another kind.
Dir from_c(const datafs_dir* dir);

}  // namespace datafs

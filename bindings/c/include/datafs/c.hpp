// One store in C++ and in C or Fortran.
#pragma once

#include "datafs/datafs.h"
#include "datafs/job/job.hpp"

namespace datafs {

/// A new handle on the same directory, for `datafs_free`.
datafs_dir* to_c(const Dir& dir);
/// The directory behind a handle. Throws `std::errc::invalid_argument` if it is null, or of another kind.
Dir from_c(const datafs_dir* dir);

using JobMaker = std::function<std::shared_ptr<Job>(const Dir&, const std::filesystem::path&, const AutosaveOptions&)>;
/// As `datafs_job_open`, for any kind of `Job`. It gives null on failure.
datafs_job* open_c_job(const datafs_dir* dir, const char* folder, const datafs_autosave_options* options,
                       const JobMaker& make);

}  // namespace datafs

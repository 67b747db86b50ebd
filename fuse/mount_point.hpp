// The folder that is mounted on, as the system sees it.
#pragma once

#include "datafs/io/detail/disk.hpp"

namespace datafs::detail {

/// Checks that FUSE can be used, makes the folder, clears a dead mount from it, and returns its real path.
fs::path prepare_mount_point(const fs::path& folder);
/// The real path of a folder, found without entering it.
fs::path real_mount_point(const fs::path& folder);
/// The type of what is mounted there, such as "fuse.datafs"; empty if nothing is.
std::string mounted_type(const fs::path& real_folder);
/// With `lazily`, also while it is in use.
void detach(const fs::path& real_folder, bool lazily);

inline constexpr std::string_view mount_type = "fuse.datafs";

}  // namespace datafs::detail

// The folder that is mounted on, as the system sees it.
#pragma once

#include "datafs/base/fd.hpp"

namespace datafs::detail {

/// Checks that FUSE can be used, makes the folder, clears a dead mount from it, and returns its real path.
fs::path ready_mount_point(const fs::path& folder);
/// The real path of a folder, found without entering it.
fs::path real_mount_point(const fs::path& folder);
/// The type of what is mounted there, such as "fuse.datafs"; empty if nothing is.
std::string mounted_type(const fs::path& real_folder);
/// What this process mounts, as `mount` and `df` show it. It tells others who serves the folder.
std::string mount_source();

enum class Server { answers, dead, silent };
/// Asks the server of a mount, and waits a few seconds at most.
Server probe(const fs::path& real_folder);
/// Says who holds a folder whose server is silent.
[[noreturn]] void fail_silent(const fs::path& real_folder);

/// With `lazily`, also while it is in use.
void detach(const fs::path& real_folder, bool lazily);

inline constexpr std::string_view mount_type = "fuse.datafs";

}  // namespace datafs::detail

#include "datafs/base/own_mounts.hpp"

#include <unistd.h>

#include <set>

#include "datafs/base/fork.hpp"

namespace datafs::detail {

namespace {

// The folders that this process has mounted on, each with the id of the process, as a forked child serves none.
struct OwnMounts {
  ForkSafeMutex mutex;
  std::set<std::pair<pid_t, fs::path>> folders;
};

// Never destroyed, since a static `Mount` may outlive any other static.
OwnMounts& own_mounts() {
  static auto* mounts = new OwnMounts;
  return *mounts;
}

}  // namespace

bool is_own_mount(const fs::path& folder) {
  const std::lock_guard lock(own_mounts().mutex);
  return own_mounts().folders.contains({getpid(), folder});
}

void note_own_mount(const fs::path& folder, bool mounted) {
  const std::lock_guard lock(own_mounts().mutex);
  own_mounts().folders.erase({getpid(), folder});
  if (mounted) own_mounts().folders.emplace(getpid(), folder);
}

}  // namespace datafs::detail

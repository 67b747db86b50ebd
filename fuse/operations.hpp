// libfuse's callbacks. Their user data is a `Served`.
#pragma once

#include <fuse_lowlevel.h>

#include "fuse/filesystem.hpp"

namespace datafs::detail {

struct Served {
  Served(const Dir& dir, const MountOptions& options) : files(dir, options) {}

  /// Keeps an open file or directory, and returns its handle. The kernel releases none at a forced unmount.
  template <class T>
  std::uint64_t hold(std::unique_ptr<T> open) {
    const std::lock_guard lock(mutex_);
    const auto handle = reinterpret_cast<std::uint64_t>(open.get());
    open_.emplace(handle, std::move(open));
    return handle;
  }
  template <class T>
  std::shared_ptr<T> held(std::uint64_t handle, bool release = false) {
    const std::lock_guard lock(mutex_);
    auto open = std::static_pointer_cast<T>(open_.at(handle));
    if (release) open_.erase(handle);
    return open;
  }

  Filesystem files;

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::shared_ptr<void>> open_;
};

fuse_lowlevel_ops operations_for(const MountOptions& options);

}  // namespace datafs::detail

#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "datafs/store/dir.hpp"

namespace datafs {

struct MountOptions {
  /// Lets other programs change the store; see docs/mount.md.
  bool writable = false;
  /// Lists `.tsv`, `.zip` and the other forms, which otherwise only open by name.
  bool list_forms = false;
  /// Shows type, shape and metadata as extended attributes. Without them `ls -l` can be quicker.
  bool xattrs = true;
  /// Lets other users in. Unless you are root, /etc/fuse.conf must say `user_allow_other`.
  bool allow_other = false;
  /// Promises that the store will not change, so that the kernel may cache everything.
  bool frozen = false;
  /// Called when a program syncs the mount's top folder, as `unmount` does first. What it throws fails that.
  std::function<void()> on_sync;
};

/// Shows a directory of a store as a folder for as long as it lives, served by threads of its own. It takes no
/// signals, `exit` and an uncaught exception unmount it, and in a forked child it does nothing.
///
/// The program may use files of its own mount, but `save` and `Autosave` into it are refused. A `.zip` form is made in
/// `TMPDIR` when it is opened. `df` shows the memory that the numbers take, and what the job could still have.
class Mount {
 public:
  /// Makes `folder` if need be, and clears a mount that a killed process left there. It must be empty.
  Mount(const Dir& dir, const std::filesystem::path& folder, const MountOptions& options = {});
  Mount(Mount&&) noexcept;
  Mount& operator=(Mount&&) noexcept;
  ~Mount();

  /// Absolute.
  const std::filesystem::path& folder() const;
  /// False once it has been unmounted, here or by another program.
  bool is_mounted() const;
  /// Ends it now. Programs that still have files open get errors.
  void unmount();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Does to `folder` what `Mount` does first, and throws what that would. Returns its real path.
std::filesystem::path prepare_mount_point(const std::filesystem::path& folder);
/// Whether any process has a store mounted there. It does not wait for that process.
bool has_mount(const std::filesystem::path& folder);

/// Unmounts a datafs mount of any process, or clears a dead one. Throws, leaving it mounted, if it cannot be synced,
/// or, without `force`, if it is in use or its program does not answer within three seconds.
void unmount(const std::filesystem::path& folder, bool force = false);

}  // namespace datafs

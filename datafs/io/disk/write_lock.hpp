// Who may write where.
#pragma once

#include <sys/types.h>

#include "datafs/base/fd.hpp"

namespace datafs::detail {

/// `path`, absolute and with links followed. Throws if it lies in a mount that this process serves.
fs::path writable_path(const fs::path& path);
/// The hidden file `.NAME.suffix` beside `path`.
fs::path hidden_beside(const fs::path& path, std::string_view suffix);

/// The right to write one file, among threads and processes. A killed holder loses it, and its children never have it.
class WriteLock {
 public:
  /// Waits a moment for a holder that is about to finish, then throws `std::errc::device_or_resource_busy`.
  explicit WriteLock(const fs::path& path);
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock();
  /// The `writable_path` of the file.
  const fs::path& target() const { return target_; }
  /// False after `release`, or if the lock's file has been removed.
  bool is_held() const;
  /// Takes it again, as the constructor does, unless it is held.
  void renew();
  void release();
  /// Replaces what the lock's file says, if it can. A killed holder leaves that behind.
  void leave_note(std::string_view text) const;
  /// Whether anyone has the lock of the file at `path`, as far as this machine can tell.
  static bool is_taken(const fs::path& path);

 private:
  bool try_lock();

  fs::path target_;
  fs::path lock_path_;
  Fd file_;
  pid_t owner_;
};

}  // namespace datafs::detail

// Who may write where.
#pragma once

#include <sys/types.h>

#include <memory>

#include "datafs/base/repeater.hpp"
#include "datafs/io/disk/lock_holder.hpp"

namespace datafs::detail {

/// `path`, absolute and with links followed. Throws if it lies in a mount that this process serves.
fs::path writable_path(const fs::path& path);
/// The hidden file `.NAME.suffix` beside `path`.
fs::path hidden_beside(const fs::path& path, std::string_view suffix);

/// The right to write one file, among threads, processes and machines. A killed holder loses it, and its children never
/// have it. While it is held, a thread gives the heartbeat.
class WriteLock {
 public:
  /// Waits a moment for a holder that is about to finish, then throws `std::errc::device_or_resource_busy`. A job waits
  /// longer for a holder that it cannot see: until that one's heartbeat either comes again or is overdue.
  explicit WriteLock(const fs::path& path, Writer writer = Writer::command);
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock();
  /// The `writable_path` of the file.
  const fs::path& target() const { return target_; }
  /// False after `release`, or if the lock's file has been removed or replaced.
  bool is_held() const;
  /// Whether the holder before was given up only for its silence. It might still wake, and write to what it has open.
  bool was_broken() const { return was_broken_; }
  /// Takes it again unless it is held. It waits only a moment.
  void renew();
  void release();
  /// If its file has moved along with its folder, it is from now on the lock of `path`. Returns whether so.
  bool follow(const fs::path& path);
  /// Who has the lock of the file at `path`, or had it and never let go.
  static std::optional<LockHolder> holder_of(const fs::path& path);

 private:
  // These three return the holder that is in the way, or nothing once the lock is taken.
  std::optional<LockHolder> try_for_a_moment();
  std::optional<LockHolder> watch(const LockHolder& first);
  std::optional<LockHolder> try_lock();
  bool is_in_the_way(const std::optional<LockHolder>& holder) const;
  void start_heartbeat();

  fs::path target_;
  fs::path lock_path_;
  Writer writer_;
  pid_t owner_;
  Fd file_;
  std::unique_ptr<Repeater> heart_;
  bool was_broken_ = false;
  /// A heartbeat that is overdue by this process's own watch, whatever the other machine's clock says.
  std::optional<std::chrono::system_clock::time_point> overdue_beat_;
};

}  // namespace datafs::detail

// Who has a write lock, and whether they live. The lock's file says who, and its time is their heartbeat.
//
// The file system's own lock cannot settle that: there may be none, it may be local to each machine, or the server may
// keep it for a machine that has crashed.
#pragma once

#include <chrono>
#include <optional>

#include "datafs/base/fd.hpp"

namespace datafs::detail {

/// How often a holder touches its lock's file.
inline constexpr std::chrono::seconds heartbeat{10};
/// A holder that only its heartbeat speaks for is given up after so long without one.
inline constexpr std::chrono::seconds longest_silence = 6 * heartbeat;

/// A job keeps a run on disk while it works. A command writes a file once.
enum class Writer { command, job };

enum class Liveness {
  alive,    ///< It is on this machine, where it runs or is stopped.
  beating,  ///< It cannot be seen from here, and its last heartbeat is recent.
  silent,   ///< It cannot be seen from here, and its last heartbeat is old. It might still wake.
  gone,
};

struct LockHolder {
  bool counts_as_live() const { return liveness == Liveness::alive || liveness == Liveness::beating; }
  /// Such as "process 812 on node7, job 41". Empty if its note does not say.
  std::string description() const;

  Liveness liveness = Liveness::gone;
  std::chrono::system_clock::time_point last_beat;
  Writer writer = Writer::command;
  std::string host;
  std::int64_t process = 0;
  std::string job;
};

/// Locks a new lock's file, as far as the file system can, and names this process in it.
void sign_lock_file(const Fd& file, Writer writer);
/// The holder that the lock's file names, if there is such a file. It changes nothing.
std::optional<LockHolder> find_lock_holder(const fs::path& lock_path);

}  // namespace datafs::detail

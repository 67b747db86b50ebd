// Telling a process from all others, past and present, on any machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "datafs/base/fd.hpp"

namespace datafs::detail {

/// What is unknown is empty.
struct ProcessIdentity {
  static ProcessIdentity own();

  std::string host;
  /// Differs after each start of the machine.
  std::string boot;
  /// A container may number its processes anew.
  std::string pid_namespace;
  std::int64_t pid = 0;
  /// Tells it from a later process with the same number.
  std::string start_time;
};

/// Whether the process runs, or ran, on this machine since it was last started.
bool is_on_this_machine(const ProcessIdentity& process);
/// Whether the process lives, and its `descriptor` is open on the same file as our `file`. Nothing if it is out of
/// sight: on another machine, in another container, or hidden as another user's.
std::optional<bool> has_open(const ProcessIdentity& process, int descriptor, const Fd& file);

}  // namespace datafs::detail

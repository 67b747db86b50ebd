// The thread behind a request, which the kernel names by its id; that is 0 if it is in another PID namespace.
#pragma once

#include <sys/types.h>

namespace datafs::detail {

bool is_own_thread(pid_t thread);
/// Whether a signal has ended it, so that it is the kernel that closes its files.
bool is_being_killed(pid_t thread);

}  // namespace datafs::detail

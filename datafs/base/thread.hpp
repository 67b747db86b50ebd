#pragma once

#include <csignal>
#include <thread>

#include "datafs/base/resources.hpp"

namespace datafs::detail {

/// Whether `start_thread` made this thread.
inline thread_local bool is_library_thread = false;

/// Starts a thread that takes none of the host program's signals, and is bound to no core.
template <class Work>
std::thread start_thread(Work work) {
  struct Blocked {
    Blocked() {
      sigset_t all;
      sigfillset(&all);
      for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
      pthread_sigmask(SIG_BLOCK, &all, &before);
    }
    ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  } const blocked;
  return std::thread([work = std::move(work)]() mutable {
    is_library_thread = true;
    use_all_cores();
    work();
  });
}

}  // namespace datafs::detail

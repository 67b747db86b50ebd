#pragma once

#include <functional>
#include <memory>
#include <thread>

namespace datafs::detail {

/// How the program is ending.
struct Ending {
  /// By `std::terminate`, or by `exit` on one of the library's own threads.
  bool crashed = false;
  /// The thread that called `exit`; none if a signal or an exception has cut its work short.
  std::thread::id thread;
  /// What `std::terminate` was called for, such as an exception's `what()`. Null at `exit`.
  const char* error = nullptr;
};

/// The status with which the program is exiting, and 0 until then. It is known before any static is destroyed that
/// holds an `ExitHook`.
int exit_status();

/// Makes this process end with status 1 if it exits with 0, also if that `exit` has begun. All its handlers still run,
/// and `exit_status` stays 0.
void fail_at_exit();

/// Calls `work`, which must not throw, if the program ends by `exit` or `std::terminate` while the hook lives.
///
/// A thread that ends the program from a signal handler or by an exception may hold any lock, even `malloc`'s. So each
/// hook has a thread of its own ready, and such an ending waits only so long for it. A forked child runs only the
/// hooks that it has made itself, and must not destroy the others. No hook runs once a `SignalHook` is ending the
/// program.
class ExitHook {
 public:
  explicit ExitHook(std::function<void(const Ending&)> work);
  ExitHook(const ExitHook&) = delete;
  ExitHook& operator=(const ExitHook&) = delete;
  ~ExitHook();

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace datafs::detail

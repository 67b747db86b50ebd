#pragma once

#include <functional>

namespace datafs::detail {

/// Work to be done on SIGTERM and SIGINT, before the signal does what it would have done.
///
/// The handler only wakes a thread, since the code that it interrupts may hold any lock. That thread does the work of
/// all hooks, and then sends the signal again, which the handler now passes on. Nothing happens in a forked child.
class SignalHook {
 public:
  /// Only hooks that `catches` make the signals be caught, and their work comes first. `work` must not throw.
  SignalHook(std::function<void()> work, bool catches);
  SignalHook(const SignalHook&) = delete;
  SignalHook& operator=(const SignalHook&) = delete;
  /// Waits for work that is under way.
  ~SignalHook();

  const std::function<void()> work;
  const bool catches;
};

}  // namespace datafs::detail

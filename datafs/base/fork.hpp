// A forked child has only the thread that forked. So `fork` first waits until no other thread is in the middle of
// something that the child would wait for: it takes every `ForkSafeMutex`, then the locks of every tree.
#pragma once

#include <mutex>

namespace datafs::detail {

/// A mutex that no child inherits locked. Its holder must neither fork nor wait for an edit guard, and it must not be
/// taken under a tree's locks.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

/// What the store does at each fork, while no `ForkSafeMutex` is held.
struct ForkSteps {
  void (*before)() = nullptr;
  void (*in_child)() = nullptr;
  /// In both processes.
  void (*after)() = nullptr;
};
void take_at_forks(const ForkSteps& steps);

/// Says whether forked children are to close `fd` at once. Take that back before closing it.
void close_in_children(int fd, bool wanted);

}  // namespace datafs::detail

// Independent tasks on all cores.
#pragma once

#include <cstddef>
#include <functional>

namespace datafs::detail {

/// Calls `task(0)` to `task(count - 1)` in any order, and rethrows the exception of the lowest one that failed.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

/// `max_threads()`, or 1 in a thread that already shares some work with others.
std::size_t threads_to_use();

/// While one lives, its thread shares some work with others.
class SharedWork {
 public:
  SharedWork();
  SharedWork(const SharedWork&) = delete;
  SharedWork& operator=(const SharedWork&) = delete;
  ~SharedWork();

 private:
  bool was_shared_;
};

}  // namespace datafs::detail

// The library's pool of threads. One that has had no work for a moment ends, so that none idles beside a simulation,
// and a forked child begins with none.
#pragma once

#include <cfenv>
#include <cstddef>
#include <functional>

namespace datafs::detail {

class ThreadPool;

/// Work that is offered to threads of the pool. They do it with the floating-point settings of the thread that offers
/// it.
class Helpers {
 public:
  /// Up to `count` threads each call `work` once; none may, if none can be started. It must not throw.
  Helpers(std::size_t count, std::function<void()> work);
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  ~Helpers() { dismiss(); }

  /// Takes the offer back, and waits for the threads that have taken it up. Returns how many did.
  std::size_t dismiss() noexcept;

 private:
  friend class ThreadPool;
  ThreadPool& pool_;
  std::function<void()> work_;
  std::fenv_t floats_{};
  // Under the pool's mutex.
  std::size_t wanted_;
  std::size_t begun_ = 0;
  std::size_t ended_ = 0;
};

}  // namespace datafs::detail

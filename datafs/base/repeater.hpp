#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "datafs/base/thread.hpp"

namespace datafs::detail {

/// Calls `step`, which must not throw, after each `interval` on a thread of its own, for as long as it lives.
class Repeater {
 public:
  Repeater(std::chrono::milliseconds interval, std::function<void()> step)
      : thread_(start_thread([this, interval, step = std::move(step)] {
          while (!stops_within(interval)) step();
        })) {}
  Repeater(const Repeater&) = delete;
  Repeater& operator=(const Repeater&) = delete;
  ~Repeater() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    woken_.notify_all();
    thread_.join();
  }

  /// Ends the present wait, or else the next.
  void hurry() {
    const std::lock_guard lock(mutex_);
    is_hurried_ = true;
    woken_.notify_all();
  }

 private:
  bool stops_within(std::chrono::milliseconds time) {
    constexpr std::chrono::milliseconds longest = std::chrono::hours(24 * 365);  // the clock's count would overflow
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, std::min(time, longest), [&] { return stopping_ || is_hurried_; });
    is_hurried_ = false;
    return stopping_;
  }

  std::mutex mutex_;
  std::condition_variable woken_;
  bool stopping_ = false;
  bool is_hurried_ = false;
  std::thread thread_;
};

}  // namespace datafs::detail

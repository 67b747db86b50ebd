// The lock on one value.
//
// An atomic exchange can cost more than all the rest of an append. So a thread that keeps appending to a value is
// given the lock's bias, and then enters with plain loads and stores. Any other thread takes the bias away first and
// pays for both sides, with a `membarrier`. Where the kernel has none, no bias is ever given.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "datafs/base/cxx20.hpp"

namespace datafs::detail {

/// An address that no other living thread has. In a shared library, that of a `thread_local` would cost a call.
inline const void* this_thread() noexcept {
#if defined(__x86_64__) || defined(__aarch64__)
  return __builtin_thread_pointer();
#else
  static thread_local constinit char own = 0;
  return &own;
#endif
}

struct alignas(64) ThreadFlag {
  std::atomic<bool> inside = false;
  std::atomic<const void*> thread = nullptr;
};

/// One for each thread that may hold a bias. A thread's slot is its position here, and 0 is nobody's.
extern std::array<ThreadFlag, 1024> thread_flags;

/// Held only for work on memory.
class ValueLock {
 public:
  /// Readies the process for biases. It can take milliseconds once there are threads, so stores do it when made.
  static void set_up() noexcept;

  void lock() noexcept {
    if (const std::uint16_t owner = begin_lock(); owner != 0) wait_for({&owner, 1});
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

  /// `lock` in two steps, so that many locks share one barrier. Returns the thread to wait for, or 0.
  std::uint16_t begin_lock() noexcept;
  static void wait_for(std::span<const std::uint16_t> threads) noexcept;

  /// Under the lock: counts an append towards the bias.
  void favour_caller() noexcept;
  /// The slot of the thread that has the bias.
  std::uint16_t owner() const noexcept { return owner_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::uint16_t nobody = 0;

  std::atomic<bool> held_ = false;
  std::uint8_t streak_ = 0;
  std::uint16_t candidate_ = 0;
  std::atomic<std::uint16_t> owner_ = nobody;
};

/// A mutex that can be biased in the same way, for longer work: those who wait for it sleep.
class BiasedMutex {
 public:
  void lock() {
    mutex_.lock();
    bias_.lock();
  }
  void unlock() {
    bias_.unlock();
    mutex_.unlock();
  }
  void favour_caller() noexcept { bias_.favour_caller(); }
  std::uint16_t owner() const noexcept { return bias_.owner(); }

 private:
  ValueLock bias_;
  std::mutex mutex_;
};

/// While it lives, the calling thread has every lock that it `holds`. It must not wait for anything.
class BiasedSection {
 public:
  /// Whether the thread in that slot is the caller, which alone may then make a section of it.
  static bool is_caller(std::uint16_t slot) noexcept {
    return thread_flags[slot].thread.load(std::memory_order_relaxed) == this_thread();
  }

  explicit BiasedSection(std::uint16_t slot) noexcept : slot_(slot) {
    thread_flags[slot_].inside.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  BiasedSection(const BiasedSection&) = delete;
  BiasedSection& operator=(const BiasedSection&) = delete;
  ~BiasedSection() { thread_flags[slot_].inside.store(false, std::memory_order_release); }

  template <class Lock>
  bool holds(const Lock& lock) const noexcept {
    return lock.owner() == slot_;
  }

 private:
  std::uint16_t slot_;
};

}  // namespace datafs::detail

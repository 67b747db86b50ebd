#include "datafs/store/lock.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>

namespace datafs::detail {

std::array<ThreadFlag, 1024> thread_flags;

namespace {

std::array<std::atomic<bool>, thread_flags.size()> slot_taken;
thread_local constinit std::uint16_t thread_slot = 0;
thread_local constinit bool asked_for_slot = false;

bool has_barrier() {
  static const bool registered = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
  return registered;
}

// A later thread may get the slot and with it the biases, which is safe, as this one has finished.
struct SlotKeeper {
  ~SlotKeeper() {
    thread_flags[thread_slot].thread.store(nullptr, std::memory_order_relaxed);
    slot_taken[thread_slot].store(false, std::memory_order_release);
    thread_slot = 0;
  }
};

void claim_slot() {
  asked_for_slot = true;
  for (std::size_t slot = 1; slot < slot_taken.size() && thread_slot == 0 && has_barrier(); ++slot) {
    if (!slot_taken[slot].exchange(true, std::memory_order_acquire)) thread_slot = static_cast<std::uint16_t>(slot);
  }
  if (thread_slot != 0) thread_flags[thread_slot].thread.store(this_thread(), std::memory_order_relaxed);
  thread_local const SlotKeeper keeper;
}

template <class Done>
void spin_until(Done done) {
  for (unsigned tries = 0; !done(); ++tries) {
    if (tries > 2100) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else if (tries > 2000) {
      std::this_thread::yield();
    }
  }
}

}  // namespace

void ValueLock::set_up() noexcept { has_barrier(); }

std::uint16_t ValueLock::begin_lock() noexcept {
  spin_until(
      [&] { return !held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire); });
  const std::uint16_t owner = owner_.load(std::memory_order_relaxed);
  if (owner == nobody || owner == thread_slot) return 0;
  owner_.store(nobody, std::memory_order_relaxed);
  streak_ = 0;
  return owner;
}

void ValueLock::wait_for(std::span<const std::uint16_t> threads) noexcept {
  // After the barrier, each owner either is seen to be inside or will see that it has lost the bias.
  const auto membarrier = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  while (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
    // A process that was restored from a checkpoint has to register again.
    if (!membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)) std::abort();
  }
  for (const std::uint16_t slot : threads)
    spin_until([&] { return !thread_flags[slot].inside.load(std::memory_order_acquire); });
}

void ValueLock::favour_caller() noexcept {
  if (!asked_for_slot) claim_slot();
  if (candidate_ != thread_slot) streak_ = 0;
  candidate_ = thread_slot;
  // So many appends in a row have cost about as much as taking the bias away will.
  if (++streak_ == 0xFF && thread_slot != 0) owner_.store(thread_slot, std::memory_order_relaxed);
}

}  // namespace datafs::detail

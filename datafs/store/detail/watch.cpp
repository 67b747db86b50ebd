#include "datafs/store/detail/watch.hpp"

#include "datafs/base/text.hpp"
#include "datafs/base/thread.hpp"
#include "datafs/store/detail/node.hpp"

namespace datafs::detail {

void Watch::add_woken(Node& node) noexcept {
  node.next_woken = woken.load();
  while (!woken.compare_exchange_weak(node.next_woken, &node)) {
  }
}

void Backlog::hurry_and_wait() {
  constexpr std::uint64_t waits_worth_a_warning = 1000;  // of a millisecond each
  if (is_library_thread) return;                         // it may be the one that flushes
  while (!has_hurried_ || size() >= bound_) {
    {
      const std::lock_guard lock(mutex_);
      if (!hurry_ || size() < hurry_at_) return;
      if (!has_hurried_.exchange(true)) hurry_();
      if (size() < bound_) return;
      if (failure_) {
        throw Error(
            failure_->code(), "", "",
            fmt::format("the rows in memory have reached AutosaveOptions::memory, and '{}' cannot be written: {}",
                        label_, failure_->reason()));
      }
      if (++waits_ == waits_worth_a_warning)
        print_warning(fmt::format("the disk of '{}' is slower than the program logs, so logging waits for it", label_));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Backlog::set_flusher(std::string label, std::function<void()> hurry) {
  const std::lock_guard lock(mutex_);
  label_ = std::move(label);
  hurry_ = std::move(hurry);
  has_hurried_ = false;
}

void Backlog::set_limits(std::uint64_t hurry_at, std::uint64_t bound) {
  hurry_at_ = hurry_at;
  bound_ = bound;
}

void Backlog::clear_up_to(std::uint64_t added) {
  const std::lock_guard lock(mutex_);
  cleared_ = std::max(cleared_.load(), added);
  failure_.reset();
  has_hurried_ = false;
}

void Backlog::note_failure(const Error& error) {
  const std::lock_guard lock(mutex_);
  failure_ = error;
}

}  // namespace datafs::detail

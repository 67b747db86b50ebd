// What each thread counts for a `Profile`. Counts only rise and have one writer, so a window is the difference between
// two readings, and no sample can fall between windows.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <unordered_map>

#include "datafs/base/fork.hpp"
#include "datafs/log/profile.hpp"

namespace datafs::detail {

class ThreadCounters;

/// One op under one stack, on one thread.
struct ProfileCell {
  /// Calls, nanoseconds, bytes and flops. They may wrap.
  using Reading = std::array<std::uint64_t, 4>;

  ProfileCell(ThreadCounters& thread, ProfileCell* parent, std::size_t op) : thread(thread), parent(parent), op(op) {}
  void add(const Reading& sample) noexcept {
    const std::uint64_t before = writes.load(std::memory_order_relaxed);
    writes.store(before + 1, std::memory_order_relaxed);
    for (std::size_t i = 0; i < sample.size(); ++i)
      sums[i].store(sums[i].load(std::memory_order_relaxed) + sample[i], std::memory_order_release);
    writes.store(before + 2, std::memory_order_release);
  }
  /// What has been added since the last call, in whole samples.
  Reading take() noexcept;

  ThreadCounters& thread;
  ProfileCell* const parent;
  const std::size_t op;
  std::vector<ProfileCell*> children;     // by op; the writer's alone
  std::atomic<std::uint64_t> writes = 0;  // odd during one
  std::array<std::atomic<std::uint64_t>, 4> sums{};
  Reading taken{};  // the reader's alone
};

/// When its thread ends, it passes to the next that begins, so that short-lived threads leave nothing behind.
class ThreadCounters {
 public:
  ProfileCell& enter(std::size_t op) {
    if (op >= current->children.size() || current->children[op] == nullptr) [[unlikely]] {
      add_cell(op);
    }
    return *(current = current->children[op]);
  }
  bool is_idle() const { return current == &root_; }

  ProfileCell* current = &root_;
  std::deque<std::string> names;
  std::unordered_map<std::string_view, std::size_t> known_ops;  // by those
  std::atomic<bool> in_use = true;
  ForkSafeMutex mutex;  // guards which cells there are
  std::deque<ProfileCell> cells;

 private:
  void add_cell(std::size_t op);
  ProfileCell root_{*this, nullptr, 0};
};

/// All the threads' counters.
class Counters : public ProfileSwitch {
 public:
  Counters();
  std::size_t op_index(std::string_view name);
  ThreadCounters& for_this_thread();
  /// What has been counted since the last call, without identity and times.
  Usage take(bool by_stack);

 private:
  ThreadCounters& find_for_this_thread();

  const std::uint64_t id_;
  ForkSafeMutex mutex_;
  std::vector<std::string> names_;
  std::map<std::string, std::size_t, std::less<>> indices_;
  std::vector<std::shared_ptr<ThreadCounters>> threads_;
};

}  // namespace datafs::detail

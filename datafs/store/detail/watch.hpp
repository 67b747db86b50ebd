// How an `Autosave` learns what has changed without looking at every node, and holds back a logger that is too quick.
//
// A pin puts each node that it takes to sleep, and closes the value's room. The next change, which for an append is
// then a slow one, wakes the node, and puts it on the watch's list.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "datafs/base/error.hpp"

namespace datafs::detail {

struct Node;

/// The memory of the rows that have been appended and are not on disk yet. Thread-safe.
class Backlog {
 public:
  void add(std::uint64_t bytes) noexcept { added_.fetch_add(bytes, std::memory_order_relaxed); }
  std::uint64_t added() const { return added_; }
  std::uint64_t size() const {
    const std::uint64_t cleared = cleared_;
    return added_.load(std::memory_order_relaxed) - cleared;
  }
  bool is_pressing() const { return size() >= hurry_at_.load(std::memory_order_relaxed); }
  /// For a logger, under no lock of the store. Throws if it would have to wait for a disk that fails.
  void wait_for_room() {
    if (is_pressing()) hurry_and_wait();
  }

  /// A value tells of its rows after at most so many bytes.
  std::size_t step() const { return step_.load(std::memory_order_relaxed); }
  void set_step(std::size_t step) { step_ = step; }
  static constexpr std::size_t least_step = std::size_t{1} << 10, most_step = std::size_t{64} << 10;

  /// `hurry` asks for a flush soon. Without one, nobody waits.
  void set_flusher(std::string label, std::function<void()> hurry);
  /// Loggers ask for a flush at `hurry_at` bytes, and wait at `bound`.
  void set_limits(std::uint64_t hurry_at, std::uint64_t bound);
  /// What had been `added` at some instant is on disk.
  void clear_up_to(std::uint64_t added);
  void note_failure(const Error& error);

 private:
  void hurry_and_wait();

  std::atomic<std::uint64_t> added_ = 0, cleared_ = 0;
  std::atomic<std::uint64_t> hurry_at_ = UINT64_MAX, bound_ = UINT64_MAX;
  std::atomic<std::size_t> step_ = most_step;
  std::atomic<bool> has_hurried_ = false;
  std::mutex mutex_;  // guards the rest
  std::string label_;
  std::function<void()> hurry_;
  std::optional<Error> failure_;
  std::uint64_t waits_ = 0;
};

/// It lives as long as its tree, since nodes point to it.
struct Watch {
  void add_woken(Node& node) noexcept;

  /// False once its `Autosave` is gone, and in a forked child.
  std::atomic<bool> is_open = true;
  /// Whether a node has been removed or moved, under the tree's mutex. Then `woken` must not be followed.
  bool is_rearranged = true;
  /// Linked by `Node::next_woken`.
  std::atomic<Node*> woken = nullptr;
  Backlog backlog;
};

}  // namespace datafs::detail

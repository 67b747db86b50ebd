#include "datafs/log/detail/counters.hpp"

#include <algorithm>
#include <thread>

#include "datafs/base/text.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs {

using namespace detail;

namespace {

std::int64_t nanoseconds_now() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

struct Recent {
  std::uint64_t id = 0;
  ThreadCounters* counters = nullptr;
};
thread_local constinit Recent recent;
thread_local constinit bool thread_is_ending = false;

// The counters that this thread writes to, by profile.
struct Held {
  ~Held() {
    recent = {};
    thread_is_ending = true;
    for (const auto& entry : counters) entry.second->in_use.store(false, std::memory_order_release);
  }
  std::map<std::uint64_t, std::shared_ptr<ThreadCounters>> counters;
};

std::uint64_t new_id() {
  static std::atomic<std::uint64_t> next = 1;
  return next++;
}

}  // namespace

ProfileCell::Reading ProfileCell::take() noexcept {
  Reading now{};
  for (;; std::this_thread::yield()) {
    const std::uint64_t before = writes.load(std::memory_order_acquire);
    for (std::size_t i = 0; i < now.size(); ++i) now[i] = sums[i].load(std::memory_order_acquire);
    if (before % 2 == 0 && writes.load(std::memory_order_relaxed) == before) break;
  }
  for (std::size_t i = 0; i < now.size(); ++i) now[i] -= std::exchange(taken[i], now[i]);
  return now;
}

void ThreadCounters::add_cell(std::size_t op) {
  current->children.resize(std::max(current->children.size(), op + 1));
  const std::lock_guard lock(mutex);
  current->children[op] = &cells.emplace_back(*this, current, op);
}

Counters::Counters() : id_(new_id()) {}

std::size_t Counters::op_index(std::string_view name) {
  doing("profile the op", name, [&] {
    check_name(name);
    if (name.find(';') != std::string_view::npos) fail(Errc::bad_name, "';' separates the names of a stack");
  });
  const std::lock_guard lock(mutex_);
  const auto [found, added] = indices_.emplace(name, names_.size());
  if (added) names_.emplace_back(name);
  return found->second;
}

ThreadCounters& Counters::for_this_thread() {
  if (recent.id != id_) [[unlikely]] {
    recent = {id_, &find_for_this_thread()};
  }
  return *recent.counters;
}

ThreadCounters& Counters::find_for_this_thread() {
  const auto claim = [&] {
    const std::lock_guard lock(mutex_);
    for (const auto& counters : threads_) {
      if (!counters->in_use.exchange(true, std::memory_order_acquire)) return counters;
    }
    return threads_.emplace_back(std::make_shared<ThreadCounters>());
  };
  if (thread_is_ending) return *claim();  // a scope in the destructor of a static
  thread_local Held held;
  if (const auto found = held.counters.find(id_); found != held.counters.end()) return *found->second;
  std::erase_if(held.counters,
                [](const auto& entry) { return entry.second.use_count() == 1 && entry.second->is_idle(); });
  return *held.counters.emplace(id_, claim()).first->second;
}

Usage Counters::take(bool by_stack) {
  const std::lock_guard lock(mutex_);
  Usage taken;
  for (const auto& thread : threads_) {
    Usage more{.identity = "?"};
    {
      const std::lock_guard cells_lock(thread->mutex);
      for (ProfileCell& cell : thread->cells) {
        const auto [calls, nanoseconds, bytes, flops] = cell.take();
        if (calls == 0) continue;
        OpUsage op{names_[cell.op], static_cast<std::int64_t>(calls), static_cast<double>(nanoseconds) / 1e9,
                   static_cast<double>(bytes), static_cast<double>(flops)};
        if (cell.parent->parent == nullptr) more.seconds += op.seconds;
        more.ops.push_back(op);
        if (!by_stack) continue;
        for (const ProfileCell* outer = cell.parent; outer->parent != nullptr; outer = outer->parent)
          op.name.insert(0, names_[outer->op] + ';');
        more.stacks.push_back(std::move(op));
      }
    }
    taken.merge(more);
  }
  return taken;
}

void ProfileScope::start(ProfileCell& cell, Workload work) noexcept {
  cell_ = &cell;
  bytes_ = work.bytes;
  flops_ = work.flops;
  start_ = nanoseconds_now();
}

void ProfileScope::begin(ProfileSwitch& state, std::size_t op, Workload work) {
  start(static_cast<Counters&>(state).for_this_thread().enter(op), work);
}

void ProfileScope::begin(ProfileSwitch& state, std::string_view op, Workload work) {
  auto& counters = static_cast<Counters&>(state);
  ThreadCounters& thread = counters.for_this_thread();
  auto found = thread.known_ops.find(op);
  if (found == thread.known_ops.end()) {
    const std::size_t index = counters.op_index(op);
    found = thread.known_ops.emplace(thread.names.emplace_back(op), index).first;
  }
  start(thread.enter(found->second), work);
}

void ProfileScope::end() noexcept {
  cell_->add({1, static_cast<std::uint64_t>(nanoseconds_now() - start_), bytes_, flops_});
  cell_->thread.current = cell_->parent;
}

}  // namespace datafs

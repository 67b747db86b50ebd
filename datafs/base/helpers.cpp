#include "datafs/base/helpers.hpp"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "datafs/base/thread.hpp"

namespace datafs::detail {

class ThreadPool {
 public:
  /// Never destroyed. It is made under no lock, since a child would inherit that of another thread.
  static ThreadPool& current() {
    ThreadPool* pool = instance;
    if (pool != nullptr) return *pool;
    auto made = std::make_unique<ThreadPool>();
    return instance.compare_exchange_strong(pool, made.get()) ? *made.release() : *pool;
  }

  void offer(Helpers& job) {
    const std::lock_guard lock(mutex_);
    if (is_closed_ || job.wanted_ == 0) return;
    join_ended();
    offers_.push_back(&job);
    std::size_t wanted = 0;
    for (const Helpers* offered : offers_) wanted += offered->wanted_;
    while (idle_ < wanted && try_add_thread()) ++idle_;
    for (std::size_t i = 0; i < job.wanted_; ++i) has_offers_.notify_one();
  }

  void withdraw(Helpers& job) {
    std::unique_lock lock(mutex_);
    std::erase(offers_, &job);
    progress_.wait(lock, [&] { return job.ended_ == job.begun_; });
  }

 private:
  using Threads = std::list<std::thread>;

  // A child leaves its copy of the parent's pool alone, in whatever state that is.
  static void begin_child() {
    if (ThreadPool* parents = instance.exchange(nullptr)) current().inherited_ = parents;
  }

  bool try_add_thread() noexcept {
    try {
      Threads added(1);
      added.front() = start_thread([this, self = added.begin()] { serve(self); });
      running_.splice(running_.end(), added);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  void serve(Threads::iterator self) {
    constexpr std::chrono::milliseconds longest_idle(200);
    std::unique_lock lock(mutex_);
    while (has_offers_.wait_for(lock, longest_idle, [&] { return is_closed_ || !offers_.empty(); }) && !is_closed_) {
      Helpers& job = *offers_.front();
      if (--job.wanted_ == 0) offers_.erase(offers_.begin());
      ++job.begun_;
      --idle_;
      lock.unlock();
      std::fesetenv(&job.floats_);
      job.work_();
      lock.lock();
      ++idle_;
      ++job.ended_;
      progress_.notify_all();
    }
    --idle_;
    ended_.splice(ended_.end(), running_, self);
    progress_.notify_all();
  }

  void join_ended() {
    for (std::thread& thread : ended_) thread.join();
    ended_.clear();
  }

  // Threads that are at work for another thread of the program are left to it.
  void close() {
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    has_offers_.notify_all();
    progress_.wait(lock, [&] { return idle_ == 0; });
    join_ended();
  }

  static inline constinit std::atomic<ThreadPool*> instance = nullptr;
  static const bool has_hooks;

  [[maybe_unused]] const ThreadPool* inherited_ = nullptr;  // so that leak checkers still reach it
  std::mutex mutex_;
  std::condition_variable has_offers_;
  std::condition_variable progress_;
  std::vector<Helpers*> offers_;
  Threads running_;
  Threads ended_;
  std::size_t idle_ = 0;
  bool is_closed_ = false;
};

// The second runs before the library is unloaded, too.
const bool ThreadPool::has_hooks =
    pthread_atfork(nullptr, nullptr, begin_child) == 0 && std::atexit([] { current().close(); }) == 0;

Helpers::Helpers(std::size_t count, std::function<void()> work)
    : pool_(ThreadPool::current()), work_(std::move(work)), wanted_(count) {
  std::fegetenv(&floats_);
  pool_.offer(*this);
}

std::size_t Helpers::dismiss() noexcept {
  if (&pool_ == &ThreadPool::current()) pool_.withdraw(*this);
  return begun_;
}

}  // namespace datafs::detail

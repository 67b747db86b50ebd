#include "datafs/base/helpers.hpp"

#include <pthread.h>

#include <condition_variable>
#include <cstdlib>
#include <list>
#include <mutex>
#include <vector>

#include "datafs/base/thread.hpp"

namespace datafs::detail {

class Pool {
 public:
  /// Never destroyed. A forked child leaves its copy of the parent's alone, in whatever state that is.
  static Pool& current() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool(pool); });
      std::atexit([] { pool->close(); });  // also before the library is unloaded
      return new Pool(nullptr);
    }();
    return *pool;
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

  explicit Pool(const Pool* inherited) : inherited_(inherited) {}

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

  [[maybe_unused]] const Pool* inherited_;  // so that leak checkers still reach it
  std::mutex mutex_;
  std::condition_variable has_offers_;
  std::condition_variable progress_;
  std::vector<Helpers*> offers_;
  Threads running_;
  Threads ended_;
  std::size_t idle_ = 0;
  bool is_closed_ = false;
};

Helpers::Helpers(std::size_t count, std::function<void()> work)
    : pool_(Pool::current()), work_(std::move(work)), wanted_(count) {
  std::fegetenv(&floats_);
  pool_.offer(*this);
}

std::size_t Helpers::dismiss() noexcept {
  if (&pool_ == &Pool::current()) pool_.withdraw(*this);
  return begun_;
}

}  // namespace datafs::detail

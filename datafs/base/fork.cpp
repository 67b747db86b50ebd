#include "datafs/base/fork.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <unordered_set>

namespace datafs::detail {
namespace {

thread_local constinit unsigned mutexes_held = 0;

class Forks {
 public:
  // Never destroyed, since a static store may outlive any other static.
  static Forks& all() {
    static Forks* const forks = [] {
      pthread_atfork([] { all().prepare(); }, [] { all().resume(); }, [] { all().begin_child(); });
      return new Forks;
    }();
    return *forks;
  }

  void put_off() {
    const std::lock_guard lock(turnstile_);
    ++holders_;
  }
  void allow() { --holders_; }

  ForkSafeMutex mutex;  // guards the next two
  ForkSteps steps;
  std::unordered_set<int> descriptors;

 private:
  void prepare() {
    turnstile_.lock();
    while (holders_ != 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
    if (steps.before != nullptr) steps.before();
  }

  void resume() {
    if (steps.after != nullptr) steps.after();
    turnstile_.unlock();
  }

  void begin_child() {
    if (steps.in_child != nullptr) steps.in_child();
    for (const int fd : descriptors) close(fd);
    descriptors.clear();
    resume();
  }

  std::mutex turnstile_;                  // held throughout a fork
  std::atomic<std::size_t> holders_ = 0;  // threads that hold or want a `ForkSafeMutex`
};

}  // namespace

void ForkSafeMutex::lock() {
  if (mutexes_held++ == 0) Forks::all().put_off();
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  if (--mutexes_held == 0) Forks::all().allow();
}

void take_at_forks(const ForkSteps& steps) {
  const std::lock_guard lock(Forks::all().mutex);
  Forks::all().steps = steps;
}

void close_in_children(int fd, bool wanted) {
  const std::lock_guard lock(Forks::all().mutex);
  Forks::all().descriptors.erase(fd);
  if (wanted) Forks::all().descriptors.insert(fd);
}

}  // namespace datafs::detail

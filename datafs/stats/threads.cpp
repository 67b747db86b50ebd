#include "datafs/stats/threads.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "datafs/base/helpers.hpp"
#include "datafs/base/resources.hpp"
#include "datafs/stats/detail/parallel.hpp"

namespace datafs {
namespace {

std::atomic<std::size_t> cap = 0;
thread_local bool in_parallel = false;

}  // namespace

void set_max_threads(std::size_t threads) { cap = threads; }

std::size_t max_threads() {
  if (const std::size_t threads = cap; threads != 0) return threads;
  if (const char* text = std::getenv("DATAFS_THREADS")) {
    if (const long threads = std::strtol(text, nullptr, 10); threads > 0) return static_cast<std::size_t>(threads);
  }
  return detail::usable_cores();
}

std::size_t detail::threads_to_use() { return in_parallel ? 1 : max_threads(); }

detail::SharedWork::SharedWork() : was_shared_(std::exchange(in_parallel, true)) {}

detail::SharedWork::~SharedWork() { in_parallel = was_shared_; }

void detail::parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count < 2 || threads_to_use() == 1) {
    for (std::size_t i = 0; i < count; ++i) task(i);
    return;
  }
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t failed = count;
  std::exception_ptr error;
  const auto work = [&] {
    const SharedWork shared;
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        task(i);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (i < failed) error = std::current_exception();
        failed = std::min(failed, i);
      }
    }
  };
  Helpers helpers(std::min(count, max_threads()) - 1, work);
  work();
  helpers.dismiss();
  if (error) std::rethrow_exception(error);
}

}  // namespace datafs

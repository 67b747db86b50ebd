#include "datafs/log/detail/turns.hpp"

#include <chrono>
#include <thread>

namespace datafs::detail {
namespace {

constexpr std::chrono::microseconds shortest_work(1);
constexpr unsigned turns_without_work = 32;
constexpr std::chrono::microseconds time_aside(1000);

struct RecentTurns {
  std::chrono::steady_clock::time_point last_ended;  // of those that met another thread
  unsigned without_work = 0;
};
thread_local constinit RecentTurns recent_turns;

}  // namespace

Turn::Turn(std::atomic<unsigned>& crowd) : crowd_(crowd), is_timed_(crowd.load(std::memory_order_relaxed) != 0) {
  if (is_timed_) {
    RecentTurns& recent = recent_turns;
    const bool has_worked = std::chrono::steady_clock::now() - recent.last_ended > shortest_work;
    recent.without_work = has_worked ? 0 : recent.without_work + 1;
    if (recent.without_work == turns_without_work) {
      recent.without_work = 0;
      std::this_thread::sleep_for(time_aside);
    }
  }
  crowd_.fetch_add(1, std::memory_order_relaxed);
}

Turn::~Turn() {
  crowd_.fetch_sub(1, std::memory_order_relaxed);
  if (is_timed_) recent_turns.last_ended = std::chrono::steady_clock::now();
}

}  // namespace datafs::detail

// The pool behind every parallel call.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <set>
#include <thread>

#include "datafs/stats/detail/parallel.hpp"
#include "datafs/stats/threads.hpp"
#include "tests/support/support.hpp"

namespace {

// Runs `task` on the caller and on one helper at once. Returns the helper's id.
pid_t with_one_helper(const std::function<void()>& task = [] {}) {
  set_max_threads(2);
  const pid_t caller = gettid();
  std::atomic<int> arrived = 0;
  pid_t helper = 0;
  detail::parallel_for(2, [&](std::size_t) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
    if (gettid() != caller) helper = gettid();
    task();
  });
  set_max_threads(0);
  return helper;
}

}  // namespace

TEST_CASE("parallel calls share their threads, which end when there is no more work") {
  constexpr std::size_t calls = 200;
  std::set<pid_t> helpers;
  for (std::size_t i = 0; i < calls; ++i) helpers.insert(with_one_helper());
  CHECK(helpers.size() < calls / 10);
  const auto is_alive = [](pid_t thread) { return fs::exists(fmt::format("/proc/self/task/{}", thread)); };
  for (int i = 0; i < 3000 && std::ranges::any_of(helpers, is_alive); ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(std::ranges::none_of(helpers, is_alive));
  CHECK(with_one_helper() != 0);
}

TEST_CASE("a helper computes with the settings of each call's thread") {
  for (const int mode : {FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    std::atomic<int> alike = 0;
    with_one_helper([&] { alike += std::fegetround() == mode ? 1 : 0; });
    CHECK(alike == 2);
  }
}

TEST_CASE("a child has helpers of its own, whatever the parent's were doing", "[unsanitized]") {
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) detail::parallel_for(4, [](std::size_t) {});
  });
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(with_one_helper() != 0 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
}

#include "datafs/base/exit_hook.hpp"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "datafs/base/fork.hpp"
#include "datafs/base/signal_hook.hpp"
#include "datafs/base/stay_loaded.hpp"
#include "datafs/base/thread.hpp"

namespace datafs::detail {

struct ExitHook::State {
  // The first call decides. Without an ending, the thread just stops.
  void wake(const std::optional<Ending>& how) {
    const std::lock_guard lock(mutex);
    if (!std::exchange(is_woken, true)) ending = how;
    woken.notify_one();
  }
  bool is_woken_within(std::chrono::milliseconds time) {
    std::unique_lock lock(mutex);
    return woken.wait_for(lock, time, [&] { return is_woken; });
  }
  std::optional<Ending> sleep() {
    std::unique_lock lock(mutex);
    woken.wait(lock, [&] { return is_woken; });
    return ending;
  }

  const pid_t owner = getpid();
  std::mutex mutex;
  std::condition_variable woken;
  bool is_woken = false;
  std::optional<Ending> ending;
  std::atomic<bool> done = false;
};

namespace {

constexpr std::chrono::seconds patience_when_cut_short{10};
constexpr int most_threads_ending_at_once = 1024;

thread_local ExitHook::State* hook_of_this_thread = nullptr;

// While a handler runs, its signal is blocked.
bool is_in_signal_handler() {
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    if (sigismember(&blocked, signal) == 1 && has_own_handler(signal)) return true;
  }
  return false;
}

constinit std::atomic<int> status_of_exit = 0;
constinit std::atomic<pid_t> process_that_must_fail = 0;
constinit std::atomic<bool> is_status_replaced = false;

void note_exit_status(int status, void* /*unused*/) {
  if (status != 0 && !is_status_replaced) status_of_exit = status;
}

// In glibc, an `exit` within a handler goes on with the remaining handlers, flushes the streams, and gives its status.
void replace_success(int status, void* /*unused*/) {
  if (status != 0 || process_that_must_fail != getpid()) return;
  is_status_replaced = true;
  std::exit(EXIT_FAILURE);
}

// `exit` runs the latest handler first, and a static's destructor becomes one only after its constructor, in which the
// hook is made. So the handler that learns the status is added later, at two moments:
// - when the thread that made the hook ends, which is the first thing that its `exit` does;
// - shortly after the hook is made, for an `exit` on another thread.
void listen_for_exit_status() { on_exit(note_exit_status, nullptr); }

struct ListensAtThreadEnd {
  ~ListensAtThreadEnd() { listen_for_exit_status(); }
};
constexpr std::chrono::milliseconds time_to_construct{100};

// The text lives as long as the exception.
const char* cause_of_termination() {
  if (!std::current_exception()) return "std::terminate was called";
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

class Hooks {
 public:
  static Hooks& all() {
    static auto* const hooks = new Hooks;
    return *hooks;
  }

  void note(const std::shared_ptr<ExitHook::State>& hook, bool alive) {
    const std::lock_guard lock(mutex_);
    std::erase(waiting_, hook);
    if (alive) waiting_.push_back(hook);
  }

 private:
  // Threads that call `exit` at once each take the next handler, and one that finds none left ends the process.
  Hooks() : previous_(std::set_terminate(on_terminate)) {
    for (int i = 0; i < most_threads_ending_at_once; ++i) on_exit(at_exit, nullptr);
  }

  static void at_exit(int status, void* /*unused*/) {
    thread_local bool was_here = false;
    if (std::exchange(was_here, true)) return;
    note_exit_status(status, nullptr);
    const bool is_first = !all().is_exiting_.exchange(true);
    Ending ending{.crashed = is_library_thread};  // in a callback, so the hooks cannot join that thread
    if (!ending.crashed && !is_in_signal_handler()) ending.thread = std::this_thread::get_id();
    all().run(ending);
    // The rest of `exit` is not safe on two threads at once, so the first gets time to finish it.
    if (!is_first) std::this_thread::sleep_for(patience_when_cut_short);
    // Another thread may have freed the part of glibc's list that this one is in. A new handler makes it look again.
    std::atexit([] {});
  }

  [[noreturn]] static void on_terminate() {
    all().run({.crashed = true, .error = cause_of_termination()});
    all().previous_();
    std::abort();
  }

  // It neither allocates nor frees. The first caller decides how the hooks end, and all callers wait for them.
  void run(const Ending& ending) {
    const bool is_cut_short = ending.thread == std::thread::id();
    yield_to_fatal_signal(is_cut_short ? std::optional(patience_when_cut_short) : std::nullopt);
    if (hook_of_this_thread != nullptr) hook_of_this_thread->done = true;
    {
      const std::lock_guard lock(mutex_);
      if (!std::exchange(has_begun_, true)) running_.swap(waiting_);
    }
    const auto is_mine = [](const auto& hook) { return hook->owner == getpid(); };
    for (const auto& hook : running_) {
      if (is_mine(hook)) hook->wake(ending);
    }
    const auto deadline = std::chrono::steady_clock::now() + patience_when_cut_short;
    for (const auto& hook : running_) {
      while (is_mine(hook) && !hook->done && !is_over_) {
        if (is_cut_short && std::chrono::steady_clock::now() > deadline) give_up();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    }
    is_over_ = true;
    yield_to_fatal_signal(patience_when_cut_short);
  }

  void give_up() {
    if (is_over_.exchange(true)) return;
    constexpr std::string_view message = "datafs: the program ended in mid-work; what was flushed before is on disk\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  }

  std::terminate_handler previous_;
  std::atomic<bool> is_exiting_ = false;
  std::atomic<bool> is_over_ = false;
  ForkSafeMutex mutex_;
  bool has_begun_ = false;
  std::vector<std::shared_ptr<ExitHook::State>> waiting_;
  std::vector<std::shared_ptr<ExitHook::State>> running_;
};

}  // namespace

int exit_status() { return status_of_exit; }

void fail_at_exit() {
  if (process_that_must_fail.exchange(getpid()) != getpid()) on_exit(replace_success, nullptr);
}

ExitHook::ExitHook(std::function<void(const Ending&)> work) : state_(std::make_shared<State>()) {
  stay_loaded();
  thread_local const ListensAtThreadEnd listener;
  Hooks::all().note(state_, true);
  try {
    // Detached, since after `exit` nobody would join it.
    start_thread([state = state_, work = std::move(work)] {
      hook_of_this_thread = state.get();
      if (!state->is_woken_within(time_to_construct)) listen_for_exit_status();
      if (const auto ending = state->sleep()) work(*ending);
      state->done = true;
      state->done.notify_one();
    }).detach();
  } catch (...) {
    Hooks::all().note(state_, false);
    throw;
  }
}

ExitHook::~ExitHook() {
  Hooks::all().note(state_, false);
  state_->wake(std::nullopt);
  state_->done.wait(false);
}

}  // namespace datafs::detail

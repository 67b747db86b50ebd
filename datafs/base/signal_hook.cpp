#include "datafs/base/signal_hook.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "datafs/base/fork.hpp"
#include "datafs/base/stay_loaded.hpp"
#include "datafs/base/thread.hpp"

namespace datafs::detail {
namespace {

struct CaughtSignal {
  int number;
  const char* name;
  /// Whether a handler for it is likely to end the program. One for SIGUSR1 may just print the progress.
  bool asks_to_end = false;
  /// The program's own handler, while ours stands before it.
  struct sigaction own {};
  /// From its arrival until that handler gets it.
  std::atomic<bool> is_under_way = false;
  std::atomic<bool> is_due = false;
};

struct sigaction action_of(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action;
}

[[noreturn]] void end_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  _exit(128 + signal);  // the first process of a container survives that
}

// Never destroyed, since a signal may come at any time.
class SignalHooks {
 public:
  static SignalHooks& all() {
    static auto* const hooks = new SignalHooks;
    return *hooks;
  }

  void add(const SignalHook& hook) {
    const std::lock_guard lock(mutex_);
    if (owner_ != getpid()) forget_parent();
    if (hook.catches != SignalHook::Catches::none) catch_signals(hook.catches);
    hooks_.insert(std::ranges::upper_bound(hooks_, hook.stage, {}, &SignalHook::stage), &hook);
  }

  void remove(const SignalHook& hook) {
    {
      const std::lock_guard lock(mutex_);
      std::erase(hooks_, &hook);
      if (hook.catches != SignalHook::Catches::none) release_signals();
    }
    while (owner_ == getpid() && working_ == &hook && !is_worker)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  /// The one that is ending this process, or 0.
  int fatal_signal() const { return fatal_signal_ != 0 && is_serving() ? fatal_signal_.load() : 0; }

  // It stands in for the default action.
  static void on_fatal_signal(int number) {
    const int error = errno;
    // A handler that the program has set since may call the one that it replaced.
    if (!has_own_handler(number)) all().begin_to_end(number);
    errno = error;
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_serving() const { return owner_ == getpid() && has_thread_; }

  void forget_parent() {
    hooks_.clear();
    has_thread_ = false;
    working_ = nullptr;
    fatal_signal_ = 0;
    fatal_since_ = Clock::time_point();
    owner_ = getpid();
  }

  void catch_signals(SignalHook::Catches catches) {
    if (!has_thread_) {
      sem_init(&arrived_, 0, 0);
      start_thread([this] { serve(); }).detach();
      has_thread_ = true;
    }
    for (CaughtSignal& signal : signals_) {
      struct sigaction action = action_of(signal.number);
      if (action.sa_handler == SIG_DFL) {
        action.sa_handler = on_fatal_signal;
        action.sa_flags = SA_RESTART | SA_ONSTACK;
      } else if (catches == SignalHook::Catches::all && can_be_wrapped(signal)) {
        signal.own = action;
        action.sa_sigaction = on_handled_signal;
        action.sa_flags = SA_SIGINFO | (action.sa_flags & (SA_RESTART | SA_ONSTACK));
      } else {
        continue;
      }
      sigaction(signal.number, &action, nullptr);
    }
  }

  // Also if the program has set another handler since, which may call ours.
  static bool is_wrapped(const CaughtSignal& signal) { return signal.own.sa_handler != SIG_DFL; }

  static bool can_be_wrapped(const CaughtSignal& signal) {
    return signal.asks_to_end && has_own_handler(signal.number) && !is_wrapped(signal);
  }

  // Those that no hook needs any more. A handler that the program has set since stays.
  void release_signals() {
    auto needed = SignalHook::Catches::none;
    for (const SignalHook* hook : hooks_) needed = std::max(needed, hook->catches);
    for (CaughtSignal& signal : signals_) {
      const struct sigaction now = action_of(signal.number);
      if (now.sa_handler == on_fatal_signal && needed == SignalHook::Catches::none) std::signal(signal.number, SIG_DFL);
      if (now.sa_sigaction == on_handled_signal && needed != SignalHook::Catches::all) {
        sigaction(signal.number, &signal.own, nullptr);
        signal.own = {};
      }
    }
  }

  void begin_to_end(int number) {
    // `timeout` sends its signal twice, to the process and to its group, and the kernel repeats SIGXCPU every second.
    // Neither is a second signal.
    constexpr std::chrono::milliseconds echo{100};
    if (!is_serving()) end_by_signal(number);
    Clock::time_point first;
    if (fatal_since_.compare_exchange_strong(first, Clock::now())) {
      fatal_signal_ = number;
      sem_post(&arrived_);
    } else if (number != SIGXCPU && Clock::now() - first > echo) {
      end_by_signal(number);
    }
  }

  // It stands before the program's own handler, which gets the signal when that comes again.
  static void on_handled_signal(int number, siginfo_t* info, void* context) {
    const int error = errno;
    CaughtSignal& signal = *std::ranges::find(all().signals_, number, &CaughtSignal::number);
    if (all().is_serving() && !signal.is_under_way.exchange(true)) {
      signal.is_due = true;
      sem_post(&all().arrived_);
    } else {
      signal.is_due = false;
      signal.is_under_way = false;
      pass_on(signal, info, context);
    }
    errno = error;
  }

  static void pass_on(const CaughtSignal& signal, siginfo_t* info, void* context) {
    const struct sigaction own = signal.own;
    if ((own.sa_flags & SA_RESETHAND) != 0) std::signal(signal.number, SIG_DFL);
    if (own.sa_handler == SIG_DFL) {  // released meanwhile
      std::raise(signal.number);
    } else if ((own.sa_flags & SA_SIGINFO) != 0) {
      own.sa_sigaction(signal.number, info, context);
    } else {
      own.sa_handler(signal.number);
    }
  }

  [[noreturn]] void serve() {
    is_worker = true;
    for (;;) {
      if (sem_wait(&arrived_) != 0) continue;
      for (CaughtSignal& signal : signals_) {
        const bool is_fatal = signal.number == fatal_signal_;
        if (!is_fatal && !signal.is_due) continue;
        std::unique_lock lock(mutex_);
        run_hooks(lock, {signal.name, is_fatal});
        if (is_fatal) end_by_signal(signal.number);
        if (!signal.is_due.exchange(false)) continue;
        if (!is_wrapped(signal)) signal.is_under_way = false;
        kill(getpid(), signal.number);
      }
    }
  }

  void run_hooks(std::unique_lock<ForkSafeMutex>& lock, const Interruption& interruption) {
    for (const SignalHook* hook : std::vector(hooks_)) {
      if (std::ranges::count(hooks_, hook) == 0) continue;
      working_ = hook;
      lock.unlock();
      hook->work(interruption);
      lock.lock();
      working_ = nullptr;
    }
  }

  static inline thread_local bool is_worker = false;

  ForkSafeMutex mutex_;
  std::vector<const SignalHook*> hooks_;
  std::atomic<const SignalHook*> working_ = nullptr;
  std::array<CaughtSignal, 6> signals_ = {{{SIGTERM, "SIGTERM", true},
                                           {SIGINT, "SIGINT", true},
                                           {SIGHUP, "SIGHUP"},
                                           {SIGUSR1, "SIGUSR1"},
                                           {SIGUSR2, "SIGUSR2"},
                                           {SIGXCPU, "SIGXCPU"}}};
  std::atomic<int> fatal_signal_ = 0;
  std::atomic<Clock::time_point> fatal_since_ = Clock::time_point();
  std::atomic<pid_t> owner_ = 0;
  std::atomic<bool> has_thread_ = false;
  sem_t arrived_{};
};

}  // namespace

SignalHook::SignalHook(Stage stage, Catches catches, Work work)
    : stage(stage), catches(catches), work(std::move(work)) {
  stay_loaded();
  SignalHooks::all().add(*this);
}

SignalHook::~SignalHook() {
  yield_to_fatal_signal();
  SignalHooks::all().remove(*this);
}

void yield_to_fatal_signal(std::optional<std::chrono::seconds> patience) {
  constexpr std::chrono::seconds patience_in_callback{10};  // the hooks may be waiting for that thread
  const int signal = SignalHooks::all().fatal_signal();
  if (signal == 0) return;
  if (is_library_thread) patience = patience_in_callback;
  while (!patience) pause();
  std::this_thread::sleep_for(*patience);
  end_by_signal(signal);
}

bool has_own_handler(int signal) {
  const auto handler = action_of(signal).sa_handler;
  return handler != SIG_DFL && handler != SIG_IGN && handler != SignalHooks::on_fatal_signal;
}

}  // namespace datafs::detail

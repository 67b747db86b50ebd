#include "datafs/base/signal_hook.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "datafs/base/fork.hpp"
#include "datafs/base/thread.hpp"

namespace datafs::detail {
namespace {

struct CaughtSignal {
  int number;
  struct sigaction before {};
  bool is_caught = false;
  /// From its arrival until it is passed on. The same signal again meanwhile is passed on at once.
  std::atomic<bool> is_under_way = false;
  std::atomic<bool> is_due = false;
};

// Never destroyed, since a signal may come at any time.
class SignalHooks {
 public:
  static SignalHooks& all() {
    static auto* const hooks = new SignalHooks;
    return *hooks;
  }

  void add(const SignalHook& hook) {
    const std::lock_guard lock(mutex_);
    if (owner_.exchange(getpid()) != getpid()) forget_parent();
    if (hook.catches) catch_signals();
    hooks_.insert(hook.catches ? hooks_.begin() : hooks_.end(), &hook);
  }

  void remove(const SignalHook& hook) {
    {
      const std::lock_guard lock(mutex_);
      std::erase(hooks_, &hook);
      if (hook.catches && std::ranges::none_of(hooks_, &SignalHook::catches)) release_signals();
    }
    while (owner_ == getpid() && working_ == &hook && !is_worker)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

 private:
  void forget_parent() {
    hooks_.clear();
    has_thread_ = false;
    working_ = nullptr;
  }

  void catch_signals() {
    if (!has_thread_) {
      sem_init(&arrived_, 0, 0);
      start_thread([this] { serve(); }).detach();
      has_thread_ = true;
    }
    for (CaughtSignal& signal : signals_) {
      if (signal.is_caught || sigaction(signal.number, nullptr, &signal.before) != 0) continue;
      if (signal.before.sa_handler == SIG_IGN) continue;
      struct sigaction ours = signal.before;
      ours.sa_sigaction = on_signal;
      ours.sa_flags =
          SA_SIGINFO |
          (signal.before.sa_handler == SIG_DFL ? SA_RESTART : signal.before.sa_flags & (SA_RESTART | SA_ONSTACK));
      signal.is_caught = sigaction(signal.number, &ours, nullptr) == 0;
    }
  }

  // A handler that the program has set since stays, and may still call ours.
  void release_signals() {
    for (CaughtSignal& signal : signals_) {
      struct sigaction now {};
      if (!signal.is_caught || sigaction(signal.number, nullptr, &now) != 0 || now.sa_sigaction != on_signal) continue;
      sigaction(signal.number, &signal.before, nullptr);
      signal.is_caught = false;
    }
  }

  static void on_signal(int number, siginfo_t* info, void* context) {
    const int error = errno;
    CaughtSignal& signal = all().signals_[number == SIGTERM ? 0 : 1];
    if (all().owner_ == getpid() && all().has_thread_ && !signal.is_under_way.exchange(true)) {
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
    if (signal.before.sa_handler == SIG_DFL || (signal.before.sa_flags & SA_RESETHAND) != 0)
      std::signal(signal.number, SIG_DFL);
    if (signal.before.sa_handler == SIG_DFL) {
      std::raise(signal.number);
    } else if ((signal.before.sa_flags & SA_SIGINFO) != 0) {
      signal.before.sa_sigaction(signal.number, info, context);
    } else {
      signal.before.sa_handler(signal.number);
    }
  }

  [[noreturn]] void serve() {
    is_worker = true;
    for (;;) {
      if (sem_wait(&arrived_) != 0) continue;
      std::unique_lock lock(mutex_);
      for (const SignalHook* hook : std::vector(hooks_)) {
        if (std::ranges::count(hooks_, hook) == 0) continue;
        working_ = hook;
        lock.unlock();
        hook->work();
        lock.lock();
        working_ = nullptr;
      }
      for (CaughtSignal& signal : signals_) {
        if (!signal.is_due.exchange(false)) continue;
        if (!signal.is_caught) signal.is_under_way = false;
        kill(getpid(), signal.number);
      }
    }
  }

  static inline thread_local bool is_worker = false;

  ForkSafeMutex mutex_;
  std::vector<const SignalHook*> hooks_;
  std::atomic<const SignalHook*> working_ = nullptr;
  std::array<CaughtSignal, 2> signals_ = {{{SIGTERM}, {SIGINT}}};
  std::atomic<pid_t> owner_ = 0;
  std::atomic<bool> has_thread_ = false;
  sem_t arrived_{};
};

}  // namespace

SignalHook::SignalHook(std::function<void()> work, bool catches) : work(std::move(work)), catches(catches) {
  SignalHooks::all().add(*this);
}

SignalHook::~SignalHook() { SignalHooks::all().remove(*this); }

}  // namespace datafs::detail

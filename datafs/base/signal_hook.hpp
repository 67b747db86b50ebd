#pragma once

#include <chrono>
#include <functional>
#include <optional>

namespace datafs::detail {

struct Interruption {
  /// Such as "SIGTERM".
  const char* name;
  /// Whether the program has no handler of its own, so that it ends after the hooks.
  bool is_fatal;
};

/// Work to be done on SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2 and SIGXCPU, before the signal does what it would have
/// done. Only for the first two can it come before a handler of the program.
///
/// The handler only wakes a thread, since the code that it interrupts may hold any lock. That thread does the work of
/// all hooks, and then passes the signal on. A second signal is passed on at once. An ignored signal stays ignored, and
/// nothing happens in a forked child.
class SignalHook {
 public:
  /// The work of all hooks is done in this order.
  enum class Stage { save, unmount, close };
  /// Which signals are caught for this hook's sake. Its work is done for every one that is caught.
  enum class Catches { none, fatal, all };
  /// It must not throw.
  using Work = std::function<void(const Interruption&)>;

  SignalHook(Stage stage, Catches catches, Work work);
  SignalHook(const SignalHook&) = delete;
  SignalHook& operator=(const SignalHook&) = delete;
  /// Waits for work that is under way.
  ~SignalHook();

  const Stage stage;
  const Catches catches;
  const Work work;
};

/// Returns at once unless a fatal signal has been caught. Then it never returns, so that the caller cannot end the
/// program, or a run, in another way. Give a `patience` if the caller may hold what the hooks need: after that time the
/// signal ends the program without them.
void yield_to_fatal_signal(std::optional<std::chrono::seconds> patience = std::nullopt);

/// Whether the program, and not just a hook, has a handler for the signal.
bool has_own_handler(int signal);

}  // namespace datafs::detail

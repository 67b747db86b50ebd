#include "shell/interruption.hpp"

#include <atomic>
#include <csignal>

#include "datafs/io/archive.hpp"

namespace datafs::shell {
namespace {

std::atomic<int> signal_received = 0;

void on_signal(int signal) {
  signal_received = signal;
  if (!cancel_saves()) std::raise(signal);
}

}  // namespace

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = on_signal;
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    sigaction(signal, &action, nullptr);
  }
}

void end_if_interrupted() {
  if (signal_received != 0) std::raise(signal_received);
}

}  // namespace datafs::shell

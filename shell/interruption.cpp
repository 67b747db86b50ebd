#include "shell/interruption.hpp"

#include <atomic>

namespace datafs::shell {
namespace {

std::atomic<int> received = 0;

void note(int signal) { received = signal; }

void throw_if_interrupted() {
  if (received != 0) throw Interrupted{};
}

// A signal that is ignored, as under nohup, stays so.
void replace_handler(int signal, void (*from)(int), void (*to)(int)) {
  struct sigaction action {};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != from) return;
  action.sa_handler = to;
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(signal, &action, nullptr);
}

}  // namespace

Interruption::Interruption() { detail::use_disk(this); }

Interruption::~Interruption() {
  detail::use_disk(nullptr);
  for (const int signal : signals) replace_handler(signal, note, SIG_DFL);
  if (received != 0) std::raise(received);
}

detail::Fd Interruption::create(const std::filesystem::path& path) {
  throw_if_interrupted();
  if (!armed_.exchange(true)) {
    for (const int signal : signals) replace_handler(signal, SIG_DFL, note);
  }
  return Disk::create(path);
}

void Interruption::write(const detail::Fd& file, std::uint64_t offset, std::string_view bytes) {
  throw_if_interrupted();
  Disk::write(file, offset, bytes);
}

void Interruption::sync(const detail::Fd& file) {
  Disk::sync(file);
  throw_if_interrupted();
}

}  // namespace datafs::shell

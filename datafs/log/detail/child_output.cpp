#include "datafs/log/detail/child_output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "datafs/base/fd.hpp"

namespace datafs::detail {
namespace {

std::vector<char*> as_c_strings(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = const_cast<char*>(texts[i].c_str());
  return pointers;
}

// It leads a process group, so that what it starts can be killed with it.
std::optional<pid_t> start_child(const std::vector<std::string>& command, const std::vector<std::string>& environment,
                                 const Fd& output) {
  const std::vector<char*> arguments = as_c_strings(command);
  const std::vector<char*> variables = as_c_strings(environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command.front().c_str(), &actions, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? std::optional(child) : std::nullopt;
}

std::optional<std::string> read_to_end_before(const Fd& input, std::chrono::steady_clock::time_point deadline) {
  std::string text;
  std::array<char, 4096> piece{};
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return std::nullopt;
    pollfd watched{.fd = input.get(), .events = POLLIN};
    if (poll(&watched, 1, static_cast<int>(left.count())) <= 0) continue;
    const ssize_t got = TEMP_FAILURE_RETRY(read(input.get(), piece.data(), piece.size()));
    if (got < 0) return std::nullopt;
    if (got == 0) return text;
    text.append(piece.data(), static_cast<std::size_t>(got));
  }
}

// One that a dead file server holds cannot even be killed, and is left behind.
void reap_if_it_ends_soon(pid_t child) {
  constexpr int tries = 200;
  for (int i = 0; i < tries && waitpid(child, nullptr, WNOHANG) == 0; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

std::optional<std::string> output_of_child(const std::vector<std::string>& command,
                                           const std::vector<std::string>& environment,
                                           std::chrono::steady_clock::time_point deadline) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const Fd from_child(ends[0]);
  const std::optional<pid_t> child = start_child(command, environment, Fd(ends[1]));
  if (!child) return std::nullopt;
  std::optional<std::string> output = read_to_end_before(from_child, deadline);
  if (!output) kill(-*child, SIGKILL);
  reap_if_it_ends_soon(*child);
  return output;
}

}  // namespace datafs::detail

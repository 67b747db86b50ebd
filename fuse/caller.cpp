#include "fuse/caller.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

namespace datafs::detail {

bool is_own_thread(pid_t thread) { return thread > 0 && syscall(SYS_tgkill, getpid(), thread, 0) == 0; }

bool is_being_killed(pid_t thread) {
  // proc(5) counts the fields from 1. The first two end at the last ')'.
  constexpr std::size_t flags = 9 - 3;
  constexpr std::size_t exit_code = 52 - 3;
  constexpr unsigned long exiting = 0x4;  // PF_EXITING
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", thread)), line, '\0');
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
  return fields.size() > exit_code && (std::stoul(fields[flags]) & exiting) != 0 &&
         WIFSIGNALED(std::stoi(fields[exit_code]));
}

}  // namespace datafs::detail

#include "datafs/base/process.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

namespace datafs::detail {
namespace {

struct ProcessStat {
  /// Its first thread has ended. Others may run on.
  bool is_zombie;
  bool has_one_thread;
  std::string start_time;
};

std::string content_of(const fs::path& path) {
  std::string content;
  std::ifstream file(path);
  getline(file, content, '\0');
  return content;
}

// proc(5) numbers the fields. The second is the program's name in brackets, which may hold anything.
std::optional<ProcessStat> stat_of_process(const fs::path& folder) {
  constexpr std::size_t state = 3, threads = 20, start_time = 22;
  const std::string line = content_of(folder / "stat");
  std::istringstream after_name(line.substr(line.rfind(')') + 1));
  std::vector<std::string> fields(state);
  fields.insert(fields.end(), std::istream_iterator<std::string>(after_name), {});
  if (fields.size() <= start_time) return std::nullopt;
  return ProcessStat{fields[state] == "Z" || fields[state] == "X", fields[threads] == "1", fields[start_time]};
}

std::string own_host() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string own_boot() {
  const std::string line = content_of("/proc/sys/kernel/random/boot_id");
  return line.substr(0, line.find('\n'));
}

std::string own_pid_namespace() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/ns/pid", ignored);
}

}  // namespace

ProcessIdentity ProcessIdentity::own() {
  const std::optional<ProcessStat> found = stat_of_process("/proc/self");
  return {own_host(), own_boot(), own_pid_namespace(), getpid(), found ? found->start_time : ""};
}

bool is_on_this_machine(const ProcessIdentity& process) {
  return process.host == own_host() && (process.boot.empty() || process.boot == own_boot());
}

std::optional<bool> has_open(const ProcessIdentity& process, int descriptor, const Fd& file) {
  if (!is_on_this_machine(process) || process.pid_namespace != own_pid_namespace()) return std::nullopt;
  if (process.pid <= 0 || process.start_time.empty()) return std::nullopt;
  if (kill(static_cast<pid_t>(process.pid), 0) != 0 && errno == ESRCH) return false;

  const fs::path folder = fmt::format("/proc/{}", process.pid);
  const std::optional<ProcessStat> found = stat_of_process(folder);
  if (!found) return std::nullopt;
  if (found->start_time != process.start_time) return false;
  if (found->is_zombie) return !found->has_one_thread;

  // The process lives, but it may have called `exec`, or `file` may be a copy.
  if (process.pid == getpid() && descriptor == file.get()) return false;
  struct stat theirs {};
  struct stat ours {};
  if (stat((folder / "fd" / std::to_string(descriptor)).c_str(), &theirs) != 0) return errno != ENOENT;
  return fstat(file.get(), &ours) != 0 || (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino);
}

}  // namespace datafs::detail

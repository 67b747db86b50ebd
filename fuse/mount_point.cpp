#include "fuse/mount_point.hpp"

#include <fcntl.h>
#include <mntent.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <future>

#include "datafs/base/thread.hpp"
#include "datafs/store/path.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view no_helper = "the program fusermount3 is missing; install the package fuse3";

constexpr std::string_view source_prefix = "datafs:";
constexpr std::chrono::seconds patience{3};

struct Mounted {
  std::string type;
  std::string source;
};

Mounted find_mount(const fs::path& real_folder) {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  Mounted topmost;
  mntent entry{};
  std::vector<char> text(1 << 16);
  while (table && getmntent_r(table.get(), &entry, text.data(), static_cast<int>(text.size())) != nullptr) {
    if (real_folder == entry.mnt_dir) topmost = {entry.mnt_type, entry.mnt_fsname};
  }
  return topmost;
}

std::string holder_of(const fs::path& real_folder) {
  const std::string source = find_mount(real_folder).source;
  return source.starts_with(source_prefix) ? "process " + source.substr(source_prefix.size()) : "a program";
}

bool has_fusermount() {
  const char* variable = std::getenv("PATH");
  const std::string folders = fmt::format("{}:/usr/bin:/bin:", variable != nullptr ? variable : "");
  for (std::size_t begin = 0, end = 0; begin < folders.size(); begin = end + 1) {
    end = folders.find(':', begin);
    if (access((folders.substr(begin, end - begin) + "/fusermount3").c_str(), X_OK) == 0) return true;
  }
  return false;
}

void check_fuse() {
  if (access("/dev/fuse", F_OK) != 0) {
    fail(std::errc::no_such_device,
         "there is no /dev/fuse; run `modprobe fuse`, or give a container `--device /dev/fuse --cap-add SYS_ADMIN`");
  }
  if (access("/dev/fuse", R_OK | W_OK) != 0)
    fail(std::errc::permission_denied, "you may not open /dev/fuse; an administrator can `chmod 666 /dev/fuse`");
  if (geteuid() != 0 && !has_fusermount()) fail(std::errc::no_such_file_or_directory, "{}", no_helper);
}

// Returns what it printed, which is nothing if all went well.
std::string run_fusermount(const fs::path& folder, bool lazily) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno();
  const Fd from_child(ends[0]);
  Fd to_parent(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, to_parent.get(), STDERR_FILENO);
  const std::array<const char*, 5> arguments = {"fusermount3", lazily ? "-uz" : "-u", "--", folder.c_str(), nullptr};
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(std::errc::no_such_file_or_directory, "{}", no_helper);
  to_parent = {};
  std::string said;
  std::array<char, 256> piece;
  for (ssize_t got = 0; (got = TEMP_FAILURE_RETRY(read(from_child.get(), piece.data(), piece.size()))) > 0;) {
    said.append(piece.data(), static_cast<std::size_t>(got));
  }
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return said.substr(0, said.find('\n'));
}

}  // namespace

fs::path real_mount_point(const fs::path& folder) {
  std::error_code error;
  fs::path path = fs::absolute(folder, error).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  // A dead mount cannot be examined, so links are followed by hand.
  for (int links = 0; links < 40; ++links) {
    const fs::path parent = fs::weakly_canonical(path.parent_path(), error);
    if (error) fail(static_cast<std::errc>(error.value()), "{}", error.message());
    path = parent / path.filename();
    if (!mounted_type(path).empty() || !fs::is_symlink(path, error)) break;
    path = (parent / fs::read_symlink(path, error) / "").lexically_normal().parent_path();
  }
  return path;
}

std::string mounted_type(const fs::path& real_folder) { return find_mount(real_folder).type; }

std::string mount_source() { return fmt::format("{}{}", source_prefix, getpid()); }

// A request that nobody has taken can only be ended by a fatal signal, so it is left to a thread of its own.
Server probe(const fs::path& real_folder) {
  std::packaged_task<Server()> ask([real_folder] {
    struct statfs ignored {};
    const bool dead = statfs(real_folder.c_str(), &ignored) != 0 && (errno == ENOTCONN || errno == ECONNABORTED);
    return dead ? Server::dead : Server::answers;
  });
  std::future<Server> answer = ask.get_future();
  start_thread(std::move(ask)).detach();
  return answer.wait_for(patience) == std::future_status::ready ? answer.get() : Server::silent;
}

void fail_silent(const fs::path& real_folder) {
  fail(std::errc::device_or_resource_busy,
       "{} has it mounted and does not answer; if it is stopped, continue or end it, or use datafs::unmount with force",
       holder_of(real_folder));
}

void detach(const fs::path& real_folder, bool lazily) {
  if (umount2(real_folder.c_str(), lazily ? MNT_DETACH : 0) == 0) return;
  const int error = errno;
  const std::string said =
      error == EPERM ? run_fusermount(real_folder, lazily) : std::generic_category().message(error);
  if (error == EBUSY || said.find("busy") != std::string::npos) {
    fail(std::errc::device_or_resource_busy,
         "it is in use; leave it and close its files, or use datafs::unmount with force");
  }
  if (!said.empty()) fail(static_cast<std::errc>(error), "{}", said);
}

fs::path ready_mount_point(const fs::path& folder) {
  check_fuse();
  fs::path real = real_mount_point(folder);
  while (mounted_type(real) == mount_type) {
    const Server server = probe(real);
    if (server == Server::silent) fail_silent(real);
    if (server == Server::answers) {
      fail(std::errc::device_or_resource_busy,
           "a store is mounted there already; choose another folder, or use datafs::unmount");
    }
    detach(real, true);
  }
  std::error_code error;
  fs::create_directories(real, error);
  const bool empty = !error && fs::is_empty(real, error);
  if (error) fail(static_cast<std::errc>(error.value()), "{}", error.message());
  if (!empty)
    fail(std::errc::directory_not_empty,
         "the folder is not empty, and the mount would hide what is in it; choose a new or empty one");
  return real;
}

}  // namespace datafs::detail

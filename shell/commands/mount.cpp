// mount and unmount.
#include "shell/commands/commands.hpp"

#if DATAFS_WITH_FUSE
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "datafs/mount.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

using detail::Fd;

// Serves until it is unmounted or told to end. `ready` is called once the folder can be used.
void serve(const Call& call, const std::function<void()>& ready) {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);

  LoadOptions reading = call.load_options();
  reading.map = false;  // the file may be overwritten while it is mounted
  const Store store = load(call.path(call.operands[0]), reading);
  const Mount mount(store, call.operands[1],
                    {.list_forms = call.has("list-forms"),
                     .xattrs = !call.has("no-xattrs"),
                     .allow_other = call.has("allow-other"),
                     .frozen = true});
  ready();
  const timespec pause{0, 100'000'000};
  while (mount.is_mounted() && sigtimedwait(&endings, nullptr, &pause) < 0) {
  }
}

// Lets go of the terminal, the pipes and the directory of whoever started it.
void detach_from_caller() {
  const Fd null(open("/dev/null", O_RDWR));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), stream);
  if (chdir("/") != 0) detail::fail_errno();
}

}  // namespace

int run_mount(const Call& call) {
  call.load_options();
  if (call.has("foreground")) {
    serve(call, [] {});
    return done;
  }
  flush_output();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) detail::fail_errno();
  const Fd from_child(ends[0]);
  Fd to_parent(ends[1]);
  const pid_t child = fork();
  if (child < 0) detail::fail_errno();
  if (child == 0) {
    setsid();
    try {
      serve(call, [&] {
        detach_from_caller();
        if (write(to_parent.get(), "", 1) != 1) detail::fail_errno();
      });
    } catch (const std::exception& error) {
      report(error.what());
      _exit(failed);
    }
    _exit(done);
  }
  to_parent = {};
  char ready = 0;
  if (TEMP_FAILURE_RETRY(read(from_child.get(), &ready, 1)) == 1) return done;
  waitpid(child, nullptr, 0);
  return failed;
}

int run_unmount(const Call& call) {
  unmount(call.operands.front(), call.has("force"));
  return done;
}

}  // namespace datafs::shell

#else

int datafs::shell::run_mount(const Call& /*call*/) { throw std::runtime_error("this datafs was built without FUSE"); }
int datafs::shell::run_unmount(const Call& call) { return run_mount(call); }

#endif

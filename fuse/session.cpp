#include "fuse/session.hpp"

#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/fork.hpp"
#include "datafs/base/text.hpp"
#include "datafs/base/thread.hpp"
#include "datafs/live/inspect.hpp"
#include "fuse/caller.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_workers = 256;

// Answers the kernel's first request. Before 3.17, libfuse never passes on the wish for parallel lookups, without which
// one that waits holds up its whole directory. So its answer is caught in a pipe, and sent on with that flag.
void shake_hands(fuse_session* session) {
  fuse_buf request{};
  const int size = fuse_session_receive_buf(session, &request);
  const std::unique_ptr<void, void (*)(void*)> memory(request.mem, std::free);
  if (size <= 0) fail(std::errc::io_error, "the kernel did not begin the mount");
  if (fuse_version() >= FUSE_MAKE_VERSION(3, 17)) return fuse_session_process_buf(session, &request);
  const int device = fuse_session_fd(session);
  const Fd real(fcntl(device, F_DUPFD_CLOEXEC, 0));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) fail_errno();
  const Fd from(ends[0]);
  const Fd to(ends[1]);
  if (dup3(to.get(), device, O_CLOEXEC) < 0) fail_errno();
  fuse_session_process_buf(session, &request);
  if (dup3(real.get(), device, O_CLOEXEC) < 0) fail_errno();

  std::array<std::uint32_t, 256> answer{};
  const ssize_t length = read(from.get(), answer.data(), sizeof answer);
  answer[(sizeof(fuse_out_header) + offsetof(fuse_init_out, flags)) / sizeof answer[0]] |= FUSE_PARALLEL_DIROPS;
  if (length < 0 || write(device, answer.data(), static_cast<std::size_t>(length)) < 0) fail_errno();
}

pid_t caller_of(const fuse_buf& request) {
  fuse_in_header header{};
  std::memcpy(&header, request.mem, sizeof header);
  return static_cast<pid_t>(header.pid);
}

bool watch_requests(const Fd& events, int device) {
  epoll_event request{.events = EPOLLIN | EPOLLEXCLUSIVE};  // each wakes one worker
  return epoll_ctl(events.get(), EPOLL_CTL_ADD, device, &request) == 0;
}

}  // namespace

void Session::Deleter::operator()(fuse_session* session) const {
  if (fuse_session_fd(session) >= 0) {
    close_in_children(fuse_session_fd(session), false);
    fuse_session_unmount(session);
  }
  fuse_session_destroy(session);
}

Session::Session(const fuse_lowlevel_ops& operations, void* user_data, const fs::path& folder,
                 const std::string& options)
    : stop_(eventfd(0, EFD_CLOEXEC)) {
  std::array<const char*, 3> words = {"datafs", "-o", options.c_str()};
  fuse_args arguments = FUSE_ARGS_INIT(words.size(), const_cast<char**>(words.data()));
  session_.reset(fuse_session_new(&arguments, &operations, sizeof operations, user_data));
  fuse_opt_free_args(&arguments);
  if (!session_ || fuse_session_mount(session_.get(), folder.c_str()) != 0) {
    fail(std::errc::operation_not_permitted,
         "the system refused, for the reason printed above; a container needs `--cap-add SYS_ADMIN`, and "
         "MountOptions::allow_other needs `user_allow_other` in /etc/fuse.conf");
  }
  const int device = fuse_session_fd(session_.get());
  close_in_children(device, true);  // or they would keep the mount alive, with nobody to serve it
  shake_hands(session_.get());
  if (fcntl(device, F_SETFL, O_NONBLOCK) != 0) fail_errno();
  add_worker();
}

Session::~Session() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  eventfd_write(stop_.get(), 1);
  if (relay_) {
    // A notice may be waiting for an answer, and libfuse complains of a socket's end unless it has been told.
    relay_->stop_notices();
    fuse_session_exit(session_.get());
    relay_->stop_requests();
  }
  for (std::thread& worker : workers_) worker.join();
  if (relay_) close_in_children(fuse_session_fd(session_.get()), false);
}

void Session::start_relay() {
  const std::lock_guard lock(mutex_);
  if (stopping_ || tried_relay_) return;
  const int device = fuse_session_fd(session_.get());
  for (const Fd& events : events_) epoll_ctl(events.get(), EPOLL_CTL_DEL, device, nullptr);
  try {
    relay_.emplace(device, Relay::Hooks{.lost = [this] { mounted_ = false; },
                                        .unmount = [this] { fuse_session_unmount(session_.get()); }});
  } catch (const std::exception& error) {
    print_warning(fmt::format("this program uses its own mount, and may hang if it is killed: {}", error.what()));
  }
  for (const Fd& events : events_) watch_requests(events, device);
  tried_relay_ = true;
}

void Session::forget_name(fuse_ino_t parent, const std::string& name) const {
  fuse_lowlevel_notify_inval_entry(session_.get(), parent, name.c_str(), name.size());
}

void Session::add_worker() {
  const std::lock_guard lock(mutex_);
  if (stopping_ || workers_.size() == most_workers) return;
  Fd events(epoll_create1(EPOLL_CLOEXEC));
  epoll_event stop{.events = EPOLLIN};
  if (!watch_requests(events, fuse_session_fd(session_.get())) ||
      epoll_ctl(events.get(), EPOLL_CTL_ADD, stop_.get(), &stop) != 0) {
    fail_errno();
  }
  workers_.reserve(workers_.size() + 1);
  events_.reserve(events_.size() + 1);
  workers_.push_back(start_thread([this, events = events.get()] { serve(events); }));
  events_.push_back(std::move(events));
  ++idle_;
}

void Session::serve(int events) {
  const DefaultFloats floats;
  // The kernel does not let a waiting reader be interrupted, and the guard's holder may be waiting for that reader.
  limit_guard_waits(std::chrono::seconds(10));
  fuse_buf buffer{};
  while (!stopping_ && mounted_) {
    const int size = fuse_session_receive_buf(session_.get(), &buffer);
    if (size == -EAGAIN || size == -EINTR) {
      epoll_event event{};
      epoll_wait(events, &event, 1, -1);
    } else if (size <= 0) {
      mounted_ = false;
    } else {
      if (!tried_relay_ && is_own_thread(caller_of(buffer))) start_relay();
      // A request may wait long, as for an edit guard, so another worker must be free for the next.
      if (--idle_ == 0) {
        try {
          add_worker();
        } catch (const std::exception&) {
          // The workers that there are must do.
        }
      }
      fuse_session_process_buf(session_.get(), &buffer);
      ++idle_;
    }
  }
  std::free(buffer.mem);
}

}  // namespace datafs::detail

#include "fuse/relay.hpp"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <future>
#include <mutex>
#include <vector>

#include "datafs/base/thread.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t largest_message = Relay::most_bytes + (8 << 10);

// These call the kernel directly. Sanitizers and I/O profilers wrap the C library's functions, and know only one table.
std::string_view receive(int fd, std::vector<char>& buffer) {
  const long size = syscall(SYS_read, fd, buffer.data(), buffer.size());
  if (size == 0) errno = ENODEV;
  return {buffer.data(), static_cast<std::size_t>(std::max(size, 0L))};
}
bool pass_on(int fd, std::string_view message) {
  return TEMP_FAILURE_RETRY(syscall(SYS_write, fd, message.data(), message.size())) >= 0;
}

void keep_only(int device, int socket) {
  if (unshare(CLONE_FILES) != 0) fail_errno();
  std::vector<int> others;
  for (const auto& entry : fs::directory_iterator("/proc/thread-self/fd"))
    others.push_back(std::stoi(entry.path().filename()));
  for (const int fd : others) {
    if (fd != device && fd != socket) syscall(SYS_close, fd);
  }
}

}  // namespace

// Notices have a thread of their own, since the kernel takes one only after the answers that it is waiting for.
struct Relay::Pumps {
  void run(std::promise<void> started) {
    std::thread answers;
    try {
      keep_only(device, socket);
      notifier = start_thread([this] { pump_notices(); });
      answers = start_thread([this] { pump_answers(); });
    } catch (...) {
      return started.set_exception(std::current_exception());
    }
    started.set_value();
    pump_requests();
    answers.join();
    session_is_idle.wait(false);
    hooks.unmount();
  }

  void pump_requests() const {
    std::vector<char> buffer(largest_message);
    std::array<pollfd, 2> watched = {{{.fd = device, .events = POLLIN}, {.fd = socket}}};
    while (watched[1].revents == 0) {
      if (const std::string_view request = receive(device, buffer); !request.empty()) {
        if (!pass_on(socket, request)) return;
      } else if (errno == EAGAIN || errno == EINTR || errno == ENOENT) {
        syscall(SYS_ppoll, watched.data(), watched.size(), nullptr, nullptr, 0);
      } else {
        return hooks.lost();
      }
    }
  }

  void pump_answers() {
    std::vector<char> buffer(largest_message);
    for (;;) {
      const std::string_view message = receive(socket, buffer);
      if (message.empty() && errno == EINTR) continue;
      if (message.empty()) return;
      fuse_out_header header{};
      std::memcpy(&header, message.data(), sizeof header);
      if (header.unique != 0) {
        pass_on(device, message);
      } else {
        const std::lock_guard lock(mutex);
        notices.emplace_back(message);
        woken.notify_one();
      }
    }
  }

  void pump_notices() {
    for (;;) {
      std::unique_lock lock(mutex);
      woken.wait(lock, [&] { return stopping || !notices.empty(); });
      if (stopping) return;
      const std::string notice = std::move(notices.front());
      notices.pop_front();
      lock.unlock();
      pass_on(device, notice);
    }
  }

  void stop_notices() {
    {
      const std::lock_guard lock(mutex);
      stopping = true;
    }
    woken.notify_one();
    if (notifier.joinable()) notifier.join();
  }

  int device = -1;
  int socket = -1;
  Hooks hooks;
  std::atomic<bool> session_is_idle = false;
  std::mutex mutex;
  std::condition_variable woken;
  std::deque<std::string> notices;
  bool stopping = false;
  std::thread notifier;
};

Relay::Relay(int device, Hooks hooks) : socket_(device), pumps_(std::make_unique<Pumps>()) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_errno();
  const Fd near(ends[0]);
  const Fd far(ends[1]);
  const int room = 2 * largest_message;
  for (const int end : ends) setsockopt(end, SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  pumps_->device = device;
  pumps_->socket = far.get();
  pumps_->hooks = std::move(hooks);
  std::promise<void> started;
  std::future<void> outcome = started.get_future();
  thread_ = start_thread([this, started = std::move(started)]() mutable { pumps_->run(std::move(started)); });
  try {
    outcome.get();
  } catch (...) {
    thread_.join();
    pumps_->stop_notices();
    throw;
  }
  // Other threads use the descriptor meanwhile, and either file serves them.
  syscall(SYS_dup3, near.get(), device, O_CLOEXEC);
}

void Relay::stop_notices() { pumps_->stop_notices(); }

void Relay::stop_requests() const { shutdown(socket_, SHUT_RD); }

Relay::~Relay() {
  pumps_->stop_notices();
  shutdown(socket_, SHUT_RDWR);
  pumps_->session_is_idle = true;
  pumps_->session_is_idle.notify_one();
  thread_.join();
  syscall(SYS_close, socket_);
}

}  // namespace datafs::detail

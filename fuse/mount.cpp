#include "datafs/mount.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include "datafs/base/exit_hook.hpp"
#include "datafs/base/own_mounts.hpp"
#include "datafs/base/repeater.hpp"
#include "datafs/base/signal_hook.hpp"
#include "datafs/live/inspect.hpp"
#include "fuse/mount_point.hpp"
#include "fuse/operations.hpp"
#include "fuse/session.hpp"

namespace datafs {

using namespace detail;

namespace {

using Clock = std::chrono::steady_clock;

// A mount while it is mounted.
class Running {
 public:
  Running(const Dir& dir, const fs::path& folder, const MountOptions& options)
      : dir_(dir),
        folder_(folder),
        served_(dir, options),
        session_(operations_for(options), &served_, folder,
                 fmt::format("fsname={},subtype=datafs,{}{}", mount_source(), options.writable ? "rw" : "ro",
                             options.allow_other ? ",allow_other,default_permissions" : "")) {
    observe(dir_);
    keeper_.emplace(std::chrono::milliseconds(250), [this] { keep_house(); });
    note_own_mount(folder_, true);
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  ~Running() { note_own_mount(folder_, false); }

  bool is_mounted() const { return session_.is_mounted(); }

 private:
  // Stamps changes soon after they happen, so that times are true, and has the kernel let go of old versions.
  void keep_house() try {
    if (const auto start = Clock::now(); start >= observe_at_ && !served_.files.options.frozen) {
      observe(dir_);
      observe_at_ = start + 500 * (Clock::now() - start);  // so a large store loses at most 0.2% of its time
    }
    for (const auto& [parent, name] : served_.files.inodes.idle_names()) {
      // Behind a lookup that waits, it would hold up all others in that directory.
      if (!has_waiters(dir_)) session_.forget_name(parent, name);
    }
  } catch (const std::bad_alloc&) {
    // The next round tries again.
  }

  Dir dir_;
  fs::path folder_;
  Served served_;
  Session session_;
  Clock::time_point observe_at_;
  std::optional<Repeater> keeper_;  // stops first, since it may be waiting for a handler
};

void sync_before_unmount(const fs::path& folder) {
  const int opened = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (opened < 0) return;  // dead, or another user's
  const Fd top(opened);
  if (fsync(top.get()) == 0) return;
  const int error = errno;
  std::string reason = std::generic_category().message(error);
  std::ifstream errors(folder / errors_name);
  for (std::string line; std::getline(errors, line);) reason = line;
  fail(static_cast<std::errc>(error), "it stays mounted, so that nothing is lost: {}", reason);
}

}  // namespace

struct Mount::State {
  State(const Dir& dir, fs::path real_folder, const MountOptions& options)
      : folder(std::move(real_folder)), running(std::make_unique<Running>(dir, folder, options)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (is_mine()) return;
    static_cast<void>(hook.release());
    static_cast<void>(running.release());
  }

  // A forked child has neither the threads nor the mount, so it must leave them be.
  bool is_mine() const { return owner == getpid(); }

  bool is_mounted() {
    if (!is_mine()) return false;
    const std::lock_guard lock(mutex);
    return running && running->is_mounted();
  }

  void stop() {
    if (!is_mine()) return;
    std::unique_lock lock(mutex);
    const std::unique_ptr<Running> stopping = std::move(running);
    lock.unlock();
  }

  const fs::path folder;
  const pid_t owner = getpid();
  std::mutex mutex;
  std::unique_ptr<Running> running;
  std::unique_ptr<ExitHook> hook = std::make_unique<ExitHook>([this](const Ending&) { stop(); });
  SignalHook on_signal{SignalHook::Stage::unmount, SignalHook::Catches::none, [this](const Interruption&) { stop(); }};
};

Mount::Mount(const Dir& dir, const fs::path& folder, const MountOptions& options) {
  doing("mount on", folder.string(), [&] {
    if (options.frozen && options.writable)
      fail(std::errc::invalid_argument, "a mount cannot be both frozen and writable");
    state_ = std::make_unique<State>(dir, ready_mount_point(folder), options);
  });
}

Mount::Mount(Mount&&) noexcept = default;
Mount& Mount::operator=(Mount&&) noexcept = default;
Mount::~Mount() = default;

const fs::path& Mount::folder() const {
  if (!state_) throw Error(make_error_code(std::errc::bad_file_descriptor), "use the mount", "", "it was moved from");
  return state_->folder;
}

bool Mount::is_mounted() const { return state_ && state_->is_mounted(); }

void Mount::unmount() {
  yield_to_fatal_signal();  // or the program might end halfway through
  if (state_) state_->stop();
}

fs::path prepare_mount_point(const fs::path& folder) {
  return doing("mount on", folder.string(), [&] { return ready_mount_point(folder); });
}

bool has_mount(const fs::path& folder) {
  return doing("look at", folder.string(), [&] { return mounted_type(real_mount_point(folder)) == mount_type; });
}

void unmount(const fs::path& folder, bool force) {
  doing("unmount", folder.string(), [&] {
    const fs::path real = real_mount_point(folder);
    if (mounted_type(real) != mount_type) fail(std::errc::invalid_argument, "no store is mounted there");
    const Server server = probe(real);
    if (server == Server::silent && !force) fail_silent(real);
    if (server == Server::answers) sync_before_unmount(real);
    detach(real, force);
  });
}

}  // namespace datafs

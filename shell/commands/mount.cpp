// mount and unmount.
#include "shell/commands/commands.hpp"

#if DATAFS_WITH_FUSE
#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "datafs/io/archive.hpp"
#include "datafs/io/autosave.hpp"
#include "datafs/io/status.hpp"
#include "datafs/mount.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

namespace fs = std::filesystem;

// Null if it could not be opened.
using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
OpenFile open_file(const fs::path& path, const char* mode) { return {std::fopen(path.c_str(), mode), std::fclose}; }

// What is mounted: a file as it is, a running job's file as it grows, or an archive that takes the changes.
class Backing {
 public:
  explicit Backing(const Call& call) : path_(fs::absolute(call.path(call.operands[0]))), files_(unmapped(call)) {
    following_ = !call.has("write") && has_journal(split_path(path_).on_disk);
    if (call.has("write")) {
      open_for_writing(call);
    } else if (following_) {
      catch_up();
    } else {
      state_ = state_of_run(files_, path_).value_or(RunState::finished);
      store_ = state_ == RunState::finished ? load(call.path(call.operands[0]), unmapped(call)) : Store(with_state());
    }
  }
  Backing(const Backing&) = delete;
  Backing& operator=(const Backing&) = delete;
  // An error of the mount is no failure of the run.
  ~Backing() {
    try {
      close();
    } catch (const std::exception&) {
      // The `Autosave` tries again, and reports it.
    }
  }

  Dir dir() const { return store_.open_dir(inner_); }

  void complete(MountOptions& options) {
    options.writable = autosave_.has_value();
    options.frozen = !options.writable && !following_;
    if (options.writable) options.on_sync = [this] { autosave_->fold(); };
  }

  void catch_up() {
    if (!following_) return;
    // The state comes first, since a run may finish while it is being read.
    const RunState state = run_status(split_path(path_).on_disk).state;
    const bool has_new_state = state != std::exchange(state_, state);
    const std::uint64_t version = files_.refresh(path_);
    if (version != std::exchange(version_, version) || has_new_state) mirror(store_, with_state());
  }

  void close() {
    if (autosave_) autosave_->close_as_found();
    autosave_.reset();
  }

 private:
  // The file may be overwritten while it is mounted.
  static LoadOptions unmapped(const Call& call) {
    LoadOptions options = call.load_options();
    options.map = false;
    return options;
  }

  // Whoever reads the mount cannot ask the file how its run has ended.
  Pinned with_state() {
    Pinned top = files_.open(path_, OpenAs::data);
    if (state_ == RunState::finished || !top.is_directory()) return top;
    top.expand(1);
    Meta meta = top.meta();
    meta.set(state_key, std::string(to_string(state_)));
    top.set_meta(std::move(meta));
    return top;
  }

  void open_for_writing(const Call& call) {
    const auto target = find_archive(path_);
    if (!target)
      throw Error(Errc::unsupported, "write to", call.operands[0],
                  "--write saves to a .zip or .npz; `datafs cp` makes one");
    const bool compress = fs::exists(target->archive) && is_compressed(target->archive);
    autosave_.emplace(store_, target->archive,
                      AutosaveOptions{.if_exists = IfExists::resume, .compress = compress, .flush_on_signal = false});
    inner_ = target->inner;
  }

  fs::path path_;
  Files files_;
  bool following_ = false;
  std::uint64_t version_ = 0;
  RunState state_ = RunState::finished;
  Store store_;
  Path inner_;
  std::optional<Autosave> autosave_;
};

// A lock on the folder beneath a mount. Its server holds it shared until it has finished, and `unmount` waits for that.
bool lock_folder(const OpenFile& folder, int how) {
  return !folder || flock(fileno(folder.get()), how | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

// Serves until it is unmounted or told to end. `ready` is called once the folder can be used.
void serve(const Call& call, const std::function<void()>& ready) {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);

  const std::string& folder = call.operands[1];
  if (!call.has("write")) call.files().open(call.path(call.operands[0]));  // before the folder is made
  const OpenFile beneath = open_file(prepare_mount_point(folder), "re");
  lock_folder(beneath, LOCK_SH);
  Backing backing(call);
  MountOptions options{
      .list_forms = call.has("list-forms"), .xattrs = !call.has("no-xattrs"), .allow_other = call.has("allow-other")};
  backing.complete(options);
  Mount mount(backing.dir(), folder, options);
  ready();
  const timespec pause{0, 100'000'000};
  std::string last_error;
  while (mount.is_mounted() && sigtimedwait(&endings, nullptr, &pause) < 0) {
    try {
      backing.catch_up();
    } catch (const Error& error) {
      if (std::exchange(last_error, error.what()) != last_error)
        report(last_error);  // it shows what it last could read
    }
  }
  mount.unmount();
  backing.close();
}

// Lets go of the terminal, the pipes and the directory of whoever started it.
void detach_from_caller() {
  const OpenFile null = open_file("/dev/null", "r+");
  if (!null) fail_errno();
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(fileno(null.get()), stream);
  if (chdir("/") != 0) fail_errno();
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
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno();
  const OpenFile from_child(fdopen(ends[0], "r"), std::fclose);
  OpenFile to_parent(fdopen(ends[1], "w"), std::fclose);
  const pid_t child = fork();
  if (child < 0) fail_errno();
  if (child == 0) {
    setsid();
    try {
      serve(call, [&] {
        detach_from_caller();
        if (write(ends[1], "", 1) != 1) fail_errno();
      });
    } catch (const std::exception& error) {
      report(error.what());
      _exit(failed);
    }
    _exit(done);
  }
  to_parent.reset();
  char ready = 0;
  if (TEMP_FAILURE_RETRY(read(ends[0], &ready, 1)) == 1) return done;
  waitpid(child, nullptr, 0);
  return failed;
}

int run_unmount(const Call& call) {
  const std::string& folder = call.operands.front();
  unmount(folder, call.has("force"));
  if (call.has("force")) return done;
  const OpenFile beneath = open_file(folder, "re");
  while (!lock_folder(beneath, LOCK_EX) && !has_mount(folder)) usleep(5000);
  return done;
}

}  // namespace datafs::shell

#else

int datafs::shell::run_mount(const Call& /*call*/) { throw std::runtime_error("this datafs was built without FUSE"); }
int datafs::shell::run_unmount(const Call& call) { return run_mount(call); }

#endif

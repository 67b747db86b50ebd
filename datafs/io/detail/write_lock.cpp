// Who may write where.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>
#include <set>

#include "datafs/io/detail/disk.hpp"

namespace datafs::detail {
namespace {

// Paths that this process has claimed. Each is kept with the claimant's id, as a forked child inherits no claim.
class Claims {
 public:
  bool add(const fs::path& path) {
    const std::lock_guard lock(mutex_);
    return paths_.emplace(getpid(), path).second;
  }
  void remove(const fs::path& path) {
    const std::lock_guard lock(mutex_);
    paths_.erase({getpid(), path});
  }
  bool has(const fs::path& path) {
    const std::lock_guard lock(mutex_);
    return paths_.contains({getpid(), path});
  }

 private:
  std::mutex mutex_;
  std::set<std::pair<pid_t, fs::path>> paths_;
};

// Never destroyed, since a static `Autosave` or `Mount` may outlive any other static.
Claims& locks() {
  static auto* claims = new Claims;
  return *claims;
}
Claims& mounts() {
  static auto* claims = new Claims;
  return *claims;
}

}  // namespace

fs::path writable_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::absolute(path, error);
  if (!error) real = fs::weakly_canonical(real, error);
  if (error) fail(static_cast<std::errc>(error.value()), "{}", error.message());
  if (!real.has_filename()) real = real.parent_path();
  for (fs::path folder = real; folder.has_relative_path(); folder = folder.parent_path()) {
    if (mounts().has(folder)) {
      fail(std::errc::resource_deadlock_would_occur, "it is inside this program's own mount '{}'", folder.string());
    }
  }
  return real;
}

fs::path hidden_beside(const fs::path& path, std::string_view suffix) {
  return path.parent_path() / fmt::format(".{}.{}", path.filename().string(), suffix);
}

void note_own_mount(const fs::path& folder, bool mounted) {
  if (mounted) {
    mounts().add(folder);
  } else {
    mounts().remove(folder);
  }
}

WriteLock::WriteLock(const fs::path& path)
    : target_(writable_path(path)), lock_path_(hidden_beside(target_, "lock")), owner_(getpid()) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (!try_lock()) {
    if (std::chrono::steady_clock::now() > deadline)
      fail(std::errc::device_or_resource_busy, "another writer has it open");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// `lockf`, since a forked child would inherit `flock`. It does not tell threads apart, which `locks` does. The lock
// is on a file of its own, because the target is replaced by renaming.
bool WriteLock::try_lock() {
  if (!locks().add(target_)) return false;
  try {
    Fd file(open(lock_path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    // Where the file system has no locks, writing goes ahead without.
    const bool held = lockf(file.get(), F_TLOCK, 0) == 0 || (errno != EACCES && errno != EAGAIN);
    struct stat opened {};
    struct stat named {};
    if (held && fstat(file.get(), &opened) == 0 && stat(lock_path_.c_str(), &named) == 0 &&
        opened.st_ino == named.st_ino) {
      file_ = std::move(file);
      return true;
    }
  } catch (...) {
    locks().remove(target_);
    throw;
  }
  locks().remove(target_);
  return false;
}

WriteLock::~WriteLock() {
  if (owner_ != getpid()) return;
  unlink(lock_path_.c_str());
  file_ = {};
  locks().remove(target_);
}

}  // namespace datafs::detail

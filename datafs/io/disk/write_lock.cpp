#include "datafs/io/disk/write_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "datafs/base/fork.hpp"
#include "datafs/base/own_mounts.hpp"

namespace datafs::detail {
namespace {

// The lock belongs to the open file and not to the process, which would lose it on closing any other descriptor of it.
// Where the file system has no locks, writing goes ahead without.
bool set_lock(const Fd& file, short type) {
  struct flock whole {};
  whole.l_type = type;
  return fcntl(file.get(), F_OFD_SETLK, &whole) == 0 || (errno != EACCES && errno != EAGAIN);
}

}  // namespace

fs::path writable_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::absolute(path, error);
  if (!error) real = fs::weakly_canonical(real, error);
  if (error) fail(static_cast<std::errc>(error.value()), "{}", error.message());
  if (!real.has_filename()) real = real.parent_path();
  for (fs::path folder = real; folder.has_relative_path(); folder = folder.parent_path()) {
    if (is_own_mount(folder)) {
      fail(std::errc::resource_deadlock_would_occur, "it is inside this program's own mount '{}'", folder.string());
    }
  }
  return real;
}

fs::path hidden_beside(const fs::path& path, std::string_view suffix) {
  return path.parent_path() / fmt::format(".{}.{}", path.filename().string(), suffix);
}

// The lock is on a file of its own, because the target is replaced by renaming.
WriteLock::WriteLock(const fs::path& path)
    : target_(writable_path(path)), lock_path_(hidden_beside(target_, "lock")), owner_(getpid()) {
  renew();
}

WriteLock::~WriteLock() { release(); }

bool WriteLock::is_held() const { return file_ && file_.is_at(lock_path_); }

void WriteLock::renew() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (!is_held()) {
    release();
    if (try_lock()) continue;
    if (std::chrono::steady_clock::now() > deadline)
      fail(std::errc::device_or_resource_busy, "another writer has it open");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

bool WriteLock::try_lock() {
  static ForkSafeMutex opening;  // so that no child gets the descriptor before it is known
  const std::lock_guard lock(opening);
  Fd file(open(lock_path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!set_lock(file, F_WRLCK) || !file.is_at(lock_path_)) return false;
  close_in_children(file.get(), true);
  file_ = std::move(file);
  return true;
}

void WriteLock::leave_note(std::string_view text) const {
  [[maybe_unused]] const bool is_written = pwrite(file_.get(), text.data(), text.size(), 0) == std::ssize(text) &&
                                           ftruncate(file_.get(), std::ssize(text)) == 0;
}

bool WriteLock::is_taken(const fs::path& path) {
  const int opened = open(hidden_beside(path, "lock").c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (opened < 0) return false;
  const Fd file(opened);
  struct flock whole {};
  whole.l_type = F_RDLCK;
  return fcntl(file.get(), F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

void WriteLock::release() {
  if (!file_) return;
  if (owner_ != getpid()) return file_.abandon();
  if (is_held()) unlink(lock_path_.c_str());
  set_lock(file_, F_UNLCK);
  close_in_children(file_.get(), false);
  file_ = {};
}

}  // namespace datafs::detail

#include "datafs/io/disk/write_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "datafs/base/fork.hpp"
#include "datafs/base/own_mounts.hpp"
#include "datafs/base/text.hpp"

namespace datafs::detail {
namespace {

[[noreturn]] void refuse_for(const LockHolder& holder) {
  std::string reason = "another writer has it open";
  if (holder.process != 0) reason += ": " + holder.description();
  if (holder.liveness == Liveness::beating)
    reason += fmt::format("; if that has died, its lock lapses within {} seconds", longest_silence.count());
  fail(std::errc::device_or_resource_busy, "{}", reason);
}

// Removes the file if it is still at `path`, and closes it.
void give_up_lock_file(Fd& file, const fs::path& path) {
  if (!file) return;
  if (file.is_at(path)) unlink(path.c_str());
  close_in_children(file.get(), false);
  file = {};
}

// A rival also seems gone if it has just withdrawn its claim, and then the name may be a third writer's.
void remove_abandoned_claim(const fs::path& path, const LockHolder& rival) {
  const std::optional<LockHolder> now = find_lock_holder(path);
  if (!now || now->last_beat != rival.last_beat || now->liveness != rival.liveness) return;
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_errno();
}

// The next lock's file, under a name that only one writer can have at a time.
class Claim {
 public:
  /// It has no file if there is one at `path` already.
  explicit Claim(fs::path path) : path_(std::move(path)) {
    static ForkSafeMutex opening;  // so that no child gets the descriptor before it is known
    const std::lock_guard lock(opening);
    const int opened = open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (opened < 0 && errno == EEXIST) return;
    file_ = Fd(opened);
    close_in_children(file_.get(), true);
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { give_up_lock_file(file_, path_); }

  const Fd& file() const { return file_; }
  /// Gives no file if another writer has taken this claim for abandoned.
  Fd move_to(const fs::path& lock_path) {
    if (file_.is_at(path_) && rename(path_.c_str(), lock_path.c_str()) != 0 && errno != ENOENT) fail_errno();
    return file_.is_at(lock_path) ? std::move(file_) : Fd();
  }

 private:
  fs::path path_;
  Fd file_;
};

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
WriteLock::WriteLock(const fs::path& path, Writer writer)
    : target_(writable_path(path)), lock_path_(hidden_beside(target_, "lock")), writer_(writer), owner_(getpid()) {
  std::optional<LockHolder> holder = try_for_a_moment();
  if (holder && holder->liveness == Liveness::beating && writer_ == Writer::job) holder = watch(*holder);
  if (holder) refuse_for(*holder);
}

WriteLock::~WriteLock() { release(); }

bool WriteLock::is_held() const { return file_ && file_.is_at(lock_path_); }

void WriteLock::renew() {
  if (is_held()) return;
  release();
  if (const std::optional<LockHolder> holder = try_for_a_moment()) refuse_for(*holder);
}

bool WriteLock::follow(const fs::path& path) {
  if (!file_ || !file_.is_at(hidden_beside(path, "lock"))) return false;
  target_ = path;
  lock_path_ = hidden_beside(path, "lock");
  return true;
}

void WriteLock::release() {
  if (owner_ != getpid()) {  // a forked child has neither the thread nor the descriptor
    static_cast<void>(heart_.release());
    return file_.abandon();
  }
  heart_.reset();
  give_up_lock_file(file_, lock_path_);
}

std::optional<LockHolder> WriteLock::holder_of(const fs::path& path) {
  return find_lock_holder(hidden_beside(path, "lock"));
}

std::optional<LockHolder> WriteLock::try_for_a_moment() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    const bool is_last_try = std::chrono::steady_clock::now() > deadline;
    if (std::optional<LockHolder> holder = try_lock(); !holder || is_last_try) return holder;
  }
}

std::optional<LockHolder> WriteLock::watch(const LockHolder& first) {
  print_warning(fmt::format("'{}' was in use a moment ago by {}; waiting up to {} seconds to see whether that lives",
                            target_.string(), first.process != 0 ? first.description() : "another writer",
                            longest_silence.count()));
  const auto deadline = std::chrono::steady_clock::now() + longest_silence;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    const bool is_last_try = std::chrono::steady_clock::now() > deadline;
    if (is_last_try) overdue_beat_ = first.last_beat;
    std::optional<LockHolder> holder = try_lock();
    if (!holder || is_last_try) return holder;
    if (holder->liveness == Liveness::alive || holder->last_beat > first.last_beat) return holder;
  }
}

bool WriteLock::is_in_the_way(const std::optional<LockHolder>& holder) const {
  if (!holder || !holder->counts_as_live()) return false;
  return holder->liveness == Liveness::alive || holder->last_beat != overdue_beat_;
}

// Each holder has a new file, so a lock that a server keeps on the old one holds nobody up, and the old holder can tell
// that it has lost. No step needs the file system's locks.
// 1. Makes the claim, which keeps other writers from the next steps. After a crash, the next writer removes it.
// 2. Looks at the holder again, who now cannot change but by letting go.
// 3. Renames the claim over the lock's file.
std::optional<LockHolder> WriteLock::try_lock() {
  const fs::path claim_path = hidden_beside(target_, "next");
  while (!file_) {
    if (auto holder = find_lock_holder(lock_path_); is_in_the_way(holder)) return holder;
    Claim claim(claim_path);
    if (!claim.file()) {
      auto rival = find_lock_holder(claim_path);
      if (is_in_the_way(rival)) return rival;
      if (rival) remove_abandoned_claim(claim_path, *rival);
      continue;
    }
    sign_lock_file(claim.file(), writer_);
    auto holder = find_lock_holder(lock_path_);
    if (is_in_the_way(holder)) return holder;
    was_broken_ = holder && holder->liveness != Liveness::gone;
    file_ = claim.move_to(lock_path_);
  }
  start_heartbeat();
  return std::nullopt;
}

// By the descriptor, so it never touches the file of a later holder.
void WriteLock::start_heartbeat() try {
  heart_ = std::make_unique<Repeater>(heartbeat, [file = file_.get()] { futimens(file, nullptr); });
} catch (const std::system_error&) {
  // A process that may have no more threads can still save. A job fails when it starts its others.
}

}  // namespace datafs::detail

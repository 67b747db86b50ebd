#include "datafs/io/disk/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>

#include "datafs/io/disk/cancellable.hpp"

namespace datafs::detail {
namespace {

std::atomic<Disk*> replacement_disk = nullptr;

Fd create_anew(const fs::path& temporary, const fs::path& target) {
  struct stat old {};
  const bool replaces = stat(target.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) {
    fail(S_ISDIR(old.st_mode) ? std::errc::is_a_directory : std::errc::invalid_argument, "it is not a regular file");
  }
  disk().remove(temporary);
  Fd file = disk().create(temporary);
  if (replaces) fchmod(file.get(), old.st_mode & 0777);
  return file;
}

}  // namespace

// Root may write anything, but a file without any write permission is meant to stay as it is.
void check_writable(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return;
  if ((status.st_mode & 0222) == 0 || (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES))
    fail(std::errc::permission_denied, "it has no write permission");
}

Fd Disk::create(const fs::path& path) { return Fd(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)); }

void Disk::write(const Fd& file, std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_errno();
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += static_cast<std::uint64_t>(written);
  }
}

void Disk::sync(const Fd& file) {
  // Some file systems have nothing to sync, and say so.
  if (fsync(file.get()) != 0 && errno != EINVAL && errno != ENOSYS) fail_errno();
}

void Disk::rename(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_errno();
}

void Disk::remove(const fs::path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_errno();
}

void Disk::sync_folder(const fs::path& folder) {
  Disk::sync(Fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
}

Disk& disk() {
  static auto* real = new Disk;
  Disk* chosen = replacement_disk;
  return chosen != nullptr ? *chosen : *real;
}

void use_disk(Disk* replacement) { replacement_disk = replacement; }

void FileSink::write_at(std::uint64_t offset, std::string_view bytes) {
  constexpr std::size_t capacity = std::size_t{2} << 20;
  for (; bytes.size() > capacity; offset += capacity) {
    write_at(offset, bytes.substr(0, capacity));
    bytes.remove_prefix(capacity);
  }
  if (offset + bytes.size() <= buffered_at_) {
    wait();
    return disk().write(file_, offset, bytes);
  }
  if (offset < buffered_at_ || offset > buffered_at_ + buffer_.size()) {
    flush();
    buffered_at_ = offset;
  }
  // Zip goes back to a member's header when it has written the member. So the buffer is best sent when writing goes
  // on at its end after that: a page that is changed while the disk has it must be waited for and written again.
  const bool going_back = offset < buffered_at_ + buffer_.size();
  const bool came_back = std::exchange(went_back_, going_back);
  if (!going_back && buffer_.size() >= (came_back ? capacity / 2 : capacity)) {
    if (durable_) {
      write_behind();
    } else {
      flush();
    }
  }
  buffer_.replace(offset - buffered_at_, bytes.size(), bytes);
}

void FileSink::write_behind() {
  wait();
  buffer_.swap(behind_);
  buffer_.clear();
  behind_at_ = std::exchange(buffered_at_, buffered_at_ + behind_.size());
  writer_.emplace(1, [this] { write_what_is_behind(); });
}

void FileSink::write_what_is_behind() noexcept {
  try {
    disk().write(file_, behind_at_, behind_);
    sync_file_range(file_.get(), static_cast<off_t>(behind_at_), static_cast<off_t>(behind_.size()),
                    SYNC_FILE_RANGE_WRITE);
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void FileSink::wait() {
  if (writer_ && writer_->dismiss() == 0) write_what_is_behind();
  writer_.reset();
  Cancellable::throw_if_cancelled();
  if (failure_) std::rethrow_exception(failure_);
}

void FileSink::flush() {
  wait();
  if (buffer_.empty()) return;
  disk().write(file_, buffered_at_, buffer_);
  buffered_at_ += buffer_.size();
  buffer_.clear();
}

void FileSink::sync() {
  flush();
  disk().sync(file_);
  Cancellable::throw_if_cancelled();
}

Replacement::Replacement(fs::path target)
    : target_(std::move(target)),
      temporary_(hidden_beside(target_, "tmp")),
      sink_(create_anew(temporary_, target_), true) {}

Replacement::~Replacement() {
  // Its folder may have been removed and made again for another writer.
  if (!published_ && sink_.file().is_at(temporary_)) unlink(temporary_.c_str());
}

void Replacement::rename() {
  sink_.sync();
  disk().rename(temporary_, target_);
  published_ = true;
}

void Replacement::publish() {
  rename();
  disk().sync_folder(target_.parent_path());
}

}  // namespace datafs::detail

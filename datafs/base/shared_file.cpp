#include "datafs/base/shared_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>

namespace datafs::detail {
namespace {

std::atomic<std::size_t> held_descriptors = 0;

bool has_descriptors_to_spare() {
  rlimit files{};
  return getrlimit(RLIMIT_NOFILE, &files) == 0 && held_descriptors < files.rlim_cur / 2;
}

struct stat status_of(const Fd& file) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_errno();
  return status;
}

SharedFile::Identity identity_of(const struct stat& status) { return {status.st_dev, status.st_ino}; }

Fd open_to_read(const fs::path& path) { return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC)); }

}  // namespace

SharedFile::SharedFile(Fd file, fs::path path)
    : first_status_(status_of(file)), identity_(identity_of(first_status_)), path_(std::move(path)) {
  if (!path_.empty()) return;
  file_ = std::make_shared<const Fd>(std::move(file));
  ++held_descriptors;
}

SharedFile::~SharedFile() {
  if (file_) --held_descriptors;
}

SharedFilePtr SharedFile::of(Fd file) { return SharedFilePtr(new SharedFile(std::move(file), {})); }

SharedFilePtr SharedFile::at(const fs::path& path) {
  return SharedFilePtr(
      new SharedFile(open_to_read(path), has_descriptors_to_spare() ? fs::path() : fs::absolute(path)));
}

std::shared_ptr<const Fd> SharedFile::descriptor() const {
  if (file_) return file_;
  auto again = std::make_shared<const Fd>(open_to_read(path_));
  if (identity_of(status_of(*again)) != identity_) fail(Errc::damaged, "it has been replaced since it was opened");
  return again;
}

void SharedFile::read(std::uint64_t position, std::span<char> out) const {
  const std::shared_ptr<const Fd> file = descriptor();
  while (!out.empty()) {
    const ssize_t got = pread(file->get(), out.data(), out.size(), static_cast<off_t>(position));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_errno();
    if (got == 0) fail(Errc::damaged, "the file was cut short while it was open");
    out = out.subspan(static_cast<std::size_t>(got));
    position += static_cast<std::size_t>(got);
  }
}

struct stat SharedFile::status() const {
  return status_of(*descriptor());
}

bool SharedFile::is_at(const fs::path& path) const {
  struct stat named {};
  return stat(path.c_str(), &named) == 0 && identity_of(named) == identity_;
}

Fd duplicate(const Fd& file) { return Fd(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)); }

}  // namespace datafs::detail

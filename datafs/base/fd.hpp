#pragma once

#include <filesystem>
#include <utility>

#include "datafs/base/error.hpp"

namespace datafs::detail {

namespace fs = std::filesystem;

class Fd {
 public:
  Fd() = default;
  /// Throws `errno` if `fd` is negative.
  explicit Fd(int fd) : fd_(fd) {
    if (fd < 0) fail_errno();
  }
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();
  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  /// Whether `path` still leads to this file.
  bool is_at(const fs::path& path) const;
  /// Forgets a descriptor that something else has closed.
  void abandon() { fd_ = -1; }

 private:
  int fd_ = -1;
};

/// A file without a name, in `TMPDIR`.
Fd scratch_file();

}  // namespace datafs::detail

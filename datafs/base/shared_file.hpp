#pragma once

#include <sys/stat.h>

#include <memory>
#include <span>

#include "datafs/base/fd.hpp"

namespace datafs::detail {

/// One file on disk that is read a range at a time, by any thread.
class SharedFile {
 public:
  using Identity = std::pair<std::uint64_t, std::uint64_t>;

  /// It stays readable whatever becomes of its name.
  static std::shared_ptr<const SharedFile> of(Fd file);
  /// The same while the process has descriptors to spare. After that it is opened anew for each use, which throws if
  /// another file has taken its name.
  static std::shared_ptr<const SharedFile> at(const fs::path& path);

  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  /// Throws `Errc::damaged` past the end.
  void read(std::uint64_t position, std::span<char> out) const;
  struct stat status() const;
  /// The same as it was when the file was opened, without a system call.
  const struct stat& first_status() const { return first_status_; }
  std::shared_ptr<const Fd> descriptor() const;
  bool is_at(const fs::path& path) const;
  const Identity& identity() const { return identity_; }

 private:
  SharedFile(Fd file, fs::path path);

  struct stat first_status_;
  Identity identity_;
  std::shared_ptr<const Fd> file_;
  fs::path path_;  // only without `file_`
};

using SharedFilePtr = std::shared_ptr<const SharedFile>;

/// Another descriptor of the same file.
Fd duplicate(const Fd& file);

}  // namespace datafs::detail

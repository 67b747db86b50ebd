#include "datafs/base/fd.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace datafs::detail {

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

bool Fd::is_at(const fs::path& path) const {
  struct stat opened {};
  struct stat named {};
  return fstat(fd_, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

}  // namespace datafs::detail

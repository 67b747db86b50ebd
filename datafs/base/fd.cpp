#include "datafs/base/fd.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace datafs::detail {

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

bool Fd::is_at(const fs::path& path) const {
  struct stat opened {};
  struct stat named {};
  return fstat(fd_, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

Fd scratch_file() {
  const char* folder = std::getenv("TMPDIR");
  std::string name = fmt::format("{}/datafs-XXXXXX", folder != nullptr && *folder != 0 ? folder : "/tmp");
  return doing("make the scratch file", name, [&] {
    Fd file(mkostemp(name.data(), O_CLOEXEC));
    unlink(name.c_str());
    return file;
  });
}

}  // namespace datafs::detail

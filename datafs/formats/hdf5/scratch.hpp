// Room in `TMPDIR`, for what is too large to keep in memory.
#pragma once

#include <memory>

#include "datafs/base/fd.hpp"

namespace datafs::detail::hdf5 {

/// An empty file, which has its name for as long as this lives or until `forget_name`.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { forget_name(); }

  const std::string& name() const { return name_; }
  int fd() const { return file_.get(); }
  void forget_name();

 private:
  std::string name_;
  Fd file_;
};

/// `size` bytes of zeros. If they are part of a large `total`, they are the pages of a scratch file.
std::shared_ptr<char> zeroed_bytes(std::size_t size, std::size_t total);

}  // namespace datafs::detail::hdf5

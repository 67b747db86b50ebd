#include "datafs/formats/hdf5/scratch.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace datafs::detail::hdf5 {

ScratchFile::ScratchFile() {
  std::error_code error;
  std::string name = fs::temp_directory_path(error) / "datafs-XXXXXX";
  doing("make a scratch file in", "the folder TMPDIR", [&] {
    if (error) fail(static_cast<std::errc>(error.value()), "{}", error.message());
    file_ = Fd(mkostemp(name.data(), O_CLOEXEC));
  });
  name_ = name;
}

void ScratchFile::forget_name() {
  if (!name_.empty()) unlink(std::exchange(name_, {}).c_str());
}

std::shared_ptr<char> zeroed_bytes(std::size_t size, std::size_t total) {
  constexpr std::size_t most_in_memory = std::size_t{128} << 20;
  if (total <= most_in_memory || size == 0) {
    void* bytes = std::calloc(size + 1, 1);
    if (bytes == nullptr) throw std::bad_alloc();
    return {static_cast<char*>(bytes), std::free};
  }
  ScratchFile file;
  file.forget_name();
  return doing("unpack into", "the folder TMPDIR", [&]() -> std::shared_ptr<char> {
    // A full disk must fail here, and not as a signal later.
    errno = posix_fallocate(file.fd(), 0, static_cast<off_t>(size));
    void* base = errno == 0 ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.fd(), 0) : MAP_FAILED;
    if (base == MAP_FAILED) fail_errno();
    return {static_cast<char*>(base), [size](char* address) { munmap(address, size); }};
  });
}

}  // namespace datafs::detail::hdf5

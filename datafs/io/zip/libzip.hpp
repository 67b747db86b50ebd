// libzip with ownership and exceptions.
#pragma once

#include <zip.h>

#include <exception>
#include <memory>
#include <span>

#include "datafs/base/error.hpp"

namespace datafs::detail {

struct ZipDeleter {
  void operator()(zip_t* zip) const { zip_discard(zip); }
  void operator()(zip_file_t* file) const { zip_fclose(file); }
  void operator()(zip_source_t* source) const { zip_source_free(source); }
};
template <class T>
using ZipPtr = std::unique_ptr<T, ZipDeleter>;

/// What libzip reads from or writes to. It must outlive the archive that it is given to.
class ZipCallbacks {
 public:
  /// An exception in a callback is kept in `failure` while libzip unwinds.
  explicit ZipCallbacks(std::exception_ptr& failure) : failure_(failure) {}
  virtual ~ZipCallbacks() = default;

  ZipPtr<zip_source_t> source();
  /// Opens this as a whole archive.
  ZipPtr<zip_t> open(int flags);
  /// Throws what a callback threw, or else libzip's own error.
  [[noreturn]] void raise(zip_error_t* error) const;
  /// What libzip calls.
  static zip_int64_t call(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) noexcept;

 protected:
  virtual zip_int64_t handle(zip_source_cmd_t command, std::span<char> data) = 0;
  static zip_int64_t give_stat(std::span<char> data, const zip_stat_t& stat);
  static std::uint64_t seek(std::span<char> data, std::uint64_t position, std::uint64_t size);

 private:
  std::exception_ptr& failure_;
  bool last_failed_ = false;
};

}  // namespace datafs::detail

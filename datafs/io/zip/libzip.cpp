#include "datafs/io/zip/libzip.hpp"

#include <isa-l/crc.h>

#include <cstring>
#include <utility>

#include "datafs/base/detail/vector_state.hpp"
#include "datafs/base/fork.hpp"
#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {
namespace {

struct ZipError {
  explicit ZipError(int code = ZIP_ER_OK) { zip_error_init_with_code(&error, code); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(&error); }
  zip_error_t error{};
};

// libzip 1.12 may need OpenSSL to open any archive. OpenSSL adds a handler for `exit` at its first use, and is useless
// once that has run. So it is used before any of our handlers is added, which then run earlier and can finish a run.
[[gnu::constructor(101)]] void use_libzip_first() {
  ZipPtr<zip_source_t> empty(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  if (!empty) return;
  const ZipPtr<zip_t> zip(zip_open_from_source(empty.get(), ZIP_TRUNCATE, nullptr));
  if (zip) static_cast<void>(empty.release());
}

}  // namespace

ZipPtr<zip_source_t> ZipCallbacks::source() {
  ZipPtr<zip_source_t> made(zip_source_function_create(call, this, nullptr));
  if (!made) throw std::bad_alloc();
  return made;
}

ZipPtr<zip_t> ZipCallbacks::open(int flags) {
  static ForkSafeMutex opening;  // libzip converts times with functions that are not thread-safe
  const std::lock_guard lock(opening);
  ZipPtr<zip_source_t> whole = source();
  ZipError error;
  ZipPtr<zip_t> zip(zip_open_from_source(whole.get(), flags, &error.error));
  if (!zip) raise(&error.error);
  static_cast<void>(whole.release());
  return zip;
}

void ZipCallbacks::raise(zip_error_t* error) const {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  switch (zip_error_code_zip(error)) {
    case ZIP_ER_MEMORY: throw std::bad_alloc();
    case ZIP_ER_NOZIP: fail(Errc::damaged, "it is not a zip archive, or has lost its end");
    case ZIP_ER_CRC: fail(Errc::damaged, "its checksum is wrong");
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_ENCRNOTSUPP: fail(Errc::unsupported, "it is encrypted");
    case ZIP_ER_COMPNOTSUPP:
    case ZIP_ER_MULTIDISK: fail(Errc::unsupported, "{}", zip_error_strerror(error));
    default: fail(Errc::damaged, "it is damaged ({})", zip_error_strerror(error));
  }
}

zip_int64_t ZipCallbacks::give_stat(std::span<char> data, const zip_stat_t& stat) {
  if (data.size() < sizeof stat) return -1;
  std::memcpy(data.data(), &stat, sizeof stat);
  return sizeof stat;
}

std::uint64_t ZipCallbacks::seek(std::span<char> data, std::uint64_t position, std::uint64_t size) {
  const zip_int64_t to = zip_source_seek_compute_offset(position, size, data.data(), data.size(), nullptr);
  if (to < 0) fail(Errc::damaged, "it refers to bytes outside itself");
  return static_cast<std::uint64_t>(to);
}

zip_int64_t ZipCallbacks::call(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) noexcept {
  auto& callbacks = *static_cast<ZipCallbacks*>(self);
  if (command == ZIP_SOURCE_FREE) return 0;
  if (command == ZIP_SOURCE_ERROR) {
    const ZipError last(callbacks.last_failed_ ? ZIP_ER_INCONS : ZIP_ER_OK);
    return zip_error_to_data(&last.error, data, size);
  }
  zip_int64_t result = -1;
  try {
    result = callbacks.handle(command, {static_cast<char*>(data), size});
  } catch (...) {
    callbacks.failure_ = std::current_exception();
  }
  callbacks.last_failed_ = result < 0;
  return result;
}

std::uint32_t crc32_of(std::string_view bytes, std::uint32_t before) {
  const ClearVectorsAfter clear;
  return crc32_gzip_refl(before, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace datafs::detail

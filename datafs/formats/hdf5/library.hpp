// libhdf5: one thread in it at a time, its errors as ours, and identifiers that close themselves.
#pragma once

#include <hdf5.h>

#include <utility>

namespace datafs::detail::hdf5 {

/// Every call to the library, and every `Handle`, is within the life of one of these. They may nest.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

 private:
  // How the program had errors printed, since it may use the library too.
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// Throws `Errc::damaged` with the cause of the last call's failure.
[[noreturn]] void fail_call();

template <class Result>
Result checked(Result result) {
  if (result < 0) fail_call();
  return result;
}

class Handle {
 public:
  Handle() = default;
  /// Throws if `id` says that a call failed.
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }
  /// For a caller that must know whether closing worked.
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// How a file is opened or made: without locks, so that no job that writes it is ever turned away.
Handle file_access();

}  // namespace datafs::detail::hdf5

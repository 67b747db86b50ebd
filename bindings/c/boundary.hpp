// What every function of the C interface does: it checks its arguments, and turns an exception into a code.
#pragma once

#include <cstring>

#include "datafs/datafs.h"
#include "datafs/io/format.hpp"

namespace datafs::c {

/// What every handle begins with. Its kind is the address of its type's name.
struct Handle {
  explicit Handle(const char* kind) : kind(kind) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  virtual ~Handle() = default;
  const char* kind;
};

/// The handle `Self`, which holds a `T` and has a `type_name`.
template <class Self, class T>
struct Holder : Handle {
  Holder(T held) : Handle(Self::type_name), held(std::move(held)) {}
  T held;
};

[[noreturn]] void fail_handle(const Handle* handle, const char* wanted);

template <class Self>
bool is_usable(const Self* handle) {
  return handle != nullptr && handle->kind == Self::type_name;
}

/// What a handle holds, once it is known to be of its kind.
template <class Self>
auto& use(Self* handle) {
  if (!is_usable(handle)) [[unlikely]] {
    fail_handle(handle, Self::type_name);
  }
  return handle->held;
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]] {
    fail(std::errc::invalid_argument, "{} is NULL", name);
  }
  return pointer;
}

template <class T>
std::span<const T> given(const T* pointer, std::size_t count, const char* name) {
  return {count == 0 ? pointer : given(pointer, name), count};
}

/// Keeps the exception in hand as this thread's error, and returns its code.
int note_failure(const char* function);

/// What `work` returns, or else `failure`.
template <class T, class Work>
T result_or(T failure, Work work, const char* function = __builtin_FUNCTION()) {
  try {
    return work();
  } catch (...) {
    note_failure(function);
    return failure;
  }
}

/// A new `Self` that holds what `make` returns, or else null.
template <class Self, class Make>
Self* handle_of(Make make, const char* function = __builtin_FUNCTION()) {
  return result_or<Self*>(
      nullptr, [&] { return new Self{make()}; }, function);
}

/// 0, or the code of what `work` throws.
template <class Work>
[[gnu::always_inline]] inline int code_of(Work work, const char* function = __builtin_FUNCTION()) {
  try {
    work();
    return 0;
  } catch (...) {
    return note_failure(function);
  }
}

/// The bytes of a caller's options that this release knows. Throws if it sets any others.
std::string_view known_options(const std::size_t* options, std::size_t known_size);

/// A caller's options, which may be null or of another release.
template <class Options>
Options options_of(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  const std::string_view bytes = known_options(&given->size, sizeof options);
  std::memcpy(&options, bytes.data(), bytes.size());
  return options;
}

}  // namespace datafs::c

// NOLINTNEXTLINE(readability-identifier-naming)
struct datafs_dir : datafs::c::Holder<datafs_dir, datafs::Dir> {
  using Holder::Holder;
  static constexpr char type_name[] = "datafs_dir";
};

#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

#include "datafs/base/cxx20.hpp"

namespace datafs {

/// Causes that `std::errc` has no word for.
enum class Errc {
  wrong_type = 1,  ///< Another element type, or a conversion that would change a number.
  wrong_shape,     ///< Another shape or cell shape.
  bad_name,        ///< Not a legal name, or one that would clash in a snapshot.
  removed,         ///< The handle's node was removed.
  guarded,         ///< The calling thread holds an edit guard on the value.
  malformed,       ///< Text or a header that does not parse, or is ambiguous.
  damaged,         ///< A wrong checksum, or a file that ends early.
  unsupported,     ///< Well formed, but not something datafs reads.
  too_large,       ///< Past one of the limits in docs/format.md.
};

std::error_code make_error_code(Errc cause);

/// The only exception that datafs throws, apart from `std::bad_alloc`. Reads "cannot ACTION 'PATH': REASON".
class Error : public std::system_error {
 public:
  Error(std::error_code code, std::string action, std::string path, std::string reason);

  const char* what() const noexcept override { return text_->whole.c_str(); }
  const std::string& action() const noexcept { return text_->action; }
  const std::string& path() const noexcept { return text_->path; }
  const std::string& reason() const noexcept { return text_->reason; }

 private:
  struct Text {
    std::string action, path, reason, whole;
  };
  std::shared_ptr<const Text> text_;
};

namespace detail {

[[noreturn]] void raise(std::error_code code, std::string reason);

/// Throws an error that has only a reason; the enclosing `doing` adds action and path.
template <class Code, class... Args>
[[noreturn]] void fail(Code code, fmt::format_string<Args...> reason, Args&&... args) {
  using std::make_error_code;
  raise(make_error_code(code), fmt::format(reason, std::forward<Args>(args)...));
}

/// Throws `errno` as an error that has only a reason.
[[noreturn]] void fail_errno();

/// Runs `work`, and completes an error that lacks action and path. `path` is text, or a function that gives it.
template <class Where, class Work>
decltype(auto) doing(std::string_view action, const Where& path, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (!error.action().empty()) throw;
    if constexpr (std::is_invocable_v<Where>) {
      throw Error(error.code(), std::string(action), path(), error.reason());
    } else {
      throw Error(error.code(), std::string(action), std::string(path), error.reason());
    }
  }
}

}  // namespace detail
}  // namespace datafs

/// \cond
template <>
struct std::is_error_code_enum<datafs::Errc> : std::true_type {};
/// \endcond

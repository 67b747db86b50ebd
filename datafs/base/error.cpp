#include "datafs/base/error.hpp"

#include <cerrno>

#include "datafs/base/text.hpp"

namespace datafs {
namespace {

class Category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "datafs"; }
  std::string message(int cause) const override {
    switch (static_cast<Errc>(cause)) {
      case Errc::wrong_type: return "wrong type";
      case Errc::wrong_shape: return "wrong shape";
      case Errc::bad_name: return "bad name";
      case Errc::removed: return "removed";
      case Errc::guarded: return "under this thread's edit guard";
      case Errc::malformed: return "malformed";
      case Errc::damaged: return "damaged";
      case Errc::unsupported: return "not supported";
      case Errc::too_large: return "too large";
    }
    return "unknown error";
  }
};

}  // namespace

std::error_code make_error_code(Errc cause) {
  static const Category category;
  return {static_cast<int>(cause), category};
}

Error::Error(std::error_code code, std::string action, std::string path, std::string reason) : system_error(code) {
  constexpr std::size_t longest_part = 700;
  std::string whole = abridged(reason, longest_part);
  if (!action.empty())
    whole = fmt::format("cannot {} '{}': {}", printable(action), abridged(path, longest_part), whole);
  text_ = std::make_shared<const Text>(Text{std::move(action), std::move(path), std::move(reason), std::move(whole)});
}

void detail::raise(std::error_code code, std::string reason) { throw Error(code, "", "", std::move(reason)); }

void detail::fail_errno() {
  const std::error_code code(errno, std::generic_category());
  throw Error(code, "", "", code.message());
}

}  // namespace datafs

#include "datafs/store/detail/name.hpp"

#include <algorithm>

#include "datafs/base/error.hpp"
#include "datafs/base/text.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {

namespace {

bool is_reserved(std::string_view name) { return name == "." || name == ".." || name == sidecar_name; }

bool is_plain_ascii(std::string_view name) {
  return std::ranges::all_of(name, [](char byte) { return byte >= ' ' && byte <= '~' && byte != '/'; });
}

}  // namespace

void check_name(std::string_view name) {
  if (name.empty() || name.size() > limits::name_bytes) {
    fail(Errc::bad_name, "a name has 1 to {} bytes, not {}", limits::name_bytes, name.size());
  }
  if (is_reserved(name)) fail(Errc::bad_name, "the name '{}' is reserved", name);
  if (is_plain_ascii(name)) return;
  for (std::string_view rest = name; !rest.empty();) {
    const auto point = take_code_point(rest);
    if (!point) fail(Errc::bad_name, "the name '{}' is not UTF-8", name);
    if (is_control(*point)) fail(Errc::bad_name, "the name '{}' has a control character", name);
    if (*point == '/') fail(Errc::bad_name, "the name '{}' has a '/'", name);
  }
}

std::string legal_name(std::string_view name) {
  if (name.empty()) return "unnamed";
  if (is_reserved(name)) return "%2E" + std::string(name.substr(1));
  if (name.size() <= limits::name_bytes && is_plain_ascii(name)) return std::string(name);
  std::string legal = escaped(name, '/', [](unsigned char byte) { return fmt::format("%{:02X}", byte); });
  if (legal.size() > limits::name_bytes) {
    constexpr std::size_t suffix_room = 16;  // to tell equal beginnings apart
    legal.resize(character_start(legal, limits::name_bytes - suffix_room));
  }
  return legal;
}

}  // namespace datafs::detail

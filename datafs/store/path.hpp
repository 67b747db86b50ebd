#pragma once

#include <fmt/format.h>

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "datafs/base/cxx20.hpp"

namespace datafs {
namespace detail {

template <class T>
concept HasToString = requires(T part) {
  std::string(to_string(part));
};

template <class T>
concept PathPart = std::convertible_to<const T&, std::string_view> ||
                   (std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>) ||
                   (std::is_enum_v<T> && (HasToString<T> || fmt::is_formattable<T>::value));

template <PathPart T>
std::string part_text(const T& part) {
  if constexpr (std::convertible_to<const T&, std::string_view>) {
    return std::string(std::string_view(part));
  } else if constexpr (std::is_enum_v<T> && HasToString<T>) {
    return std::string(to_string(part));
  } else {
    return fmt::format("{}", part);
  }
}

/// Takes the next name off the front of a path, skipping slashes. Empty at the end.
inline std::string_view take_name(std::string_view& path) {
  std::size_t begin = 0;
  while (begin < path.size() && path[begin] == '/') ++begin;
  std::size_t end = begin;
  while (end < path.size() && path[end] != '/') ++end;
  const std::string_view name(path.data() + begin, end - begin);
  path.remove_prefix(end);
  return name;
}

}  // namespace detail

/// Names joined by `/`. A part is text, an integer, or an enum with a `to_string` or an fmt formatter:
/// `Path("log") / Mode::train / 3`, or `{"log", Mode::train, 3}`. The empty path names the directory it is given to.
class Path {
 public:
  Path() = default;
  template <detail::PathPart T>
  Path(const T& part) : text_(detail::part_text(part)) {}
  template <class... Rest>
  Path(Path first, const Path& second, const Rest&... rest) : text_(std::move(first.text_)) {
    ((*this /= second) /= ... /= rest);
  }

  /// As in `std::filesystem`, an absolute `tail` replaces the path.
  Path& operator/=(const Path& tail);
  friend Path operator/(Path head, const Path& tail) { return std::move(head /= tail); }

  const std::string& string() const { return text_; }
  bool empty() const { return text_.empty(); }
  bool is_absolute() const { return text_.starts_with('/'); }
  std::vector<std::string> names() const;
  /// The last name; a trailing slash is ignored.
  std::string filename() const;
  Path parent_path() const;

  friend bool operator==(const Path&, const Path&) = default;
  friend auto operator<=>(const Path&, const Path&) = default;  // NOLINT(modernize-use-nullptr)

 private:
  std::string text_;
};

}  // namespace datafs

/// \cond
template <>
struct fmt::formatter<datafs::Path> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const datafs::Path& path, format_context& context) const {
    return fmt::format_to(context.out(), "{}", path.string());
  }
};
/// \endcond

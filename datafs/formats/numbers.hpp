#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace datafs::detail {

/// The number, if the text is one and no more. `how` is as for `std::from_chars`.
template <class T, class... How>
std::optional<T> whole_text_as(std::string_view text, How... how) {
  T x{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), x, how...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(x) : std::nullopt;
}

}  // namespace datafs::detail

#include "datafs/stats/detail/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/text.hpp"

namespace datafs::detail {

void Warnings::add(const Caveat& caveat, const std::function<std::string()>& describe) {
  constexpr std::size_t most_named = 3;
  const auto known = std::ranges::find(found_, &caveat, &Found::caveat);
  Found& found = known != found_.end() ? *known : found_.emplace_back(Found{&caveat});
  if (found.named.size() < most_named) {
    found.named.push_back(describe() + context);
  } else {
    ++found.others;
  }
}

void Warnings::report(const std::function<void(const std::string&)>& warn) const {
  for (const auto& [caveat, named, others] : found_) {
    const std::string message = fmt::format("{}: {}{}", caveat->warning, fmt::join(named, "; "),
                                            others == 0 ? "" : fmt::format("; and {} more", others));
    if (warn) {
      warn(message);
    } else {
      print_warning("warning: " + message);
    }
  }
}

}  // namespace datafs::detail

#include "datafs/stats/detail/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "datafs/base/text.hpp"

namespace datafs::detail {

void Warnings::Found::add_place(const std::function<std::string()>& describe) {
  if (places.size() < (is_caveat ? 3 : 1)) {
    places.push_back(describe());
  } else {
    ++others;
  }
}

std::string Warnings::Found::text() const {
  if (places.empty()) return message;
  const std::string more = others == 0 ? "" : fmt::format("{} and {} more", is_caveat ? ";" : "", others);
  return fmt::format("{}{} {}{}", message, is_caveat ? ":" : " in", fmt::join(places, "; "), more);
}

Warnings::Found& Warnings::entry(const std::string& message, bool is_caveat) {
  const auto [known, is_new] = positions_.try_emplace(message, found_.size());
  return is_new ? found_.emplace_back(Found{message, is_caveat}) : found_[known->second];
}

void Warnings::add(const std::string& message) { entry(message, false); }

void Warnings::add(const std::string& message, const std::string& path) {
  Found& found = entry(message, false);
  if (found.places.empty() || found.places.back() != path) found.add_place([&] { return path; });
}

void Warnings::add(const Caveat& caveat, const std::function<std::string()>& describe) {
  entry(caveat.warning, true).add_place([&] { return describe() + context; });
}

void Warnings::merge(const Warnings& later) {
  for (const Found& theirs : later.found_) {
    Found& ours = entry(theirs.message, theirs.is_caveat);
    for (const std::string& place : theirs.places) ours.add_place([&] { return place; });
    ours.others += theirs.others;
  }
}

void Warnings::report(const std::function<void(const std::string&)>& warn) const {
  for (const Found& found : found_) {
    if (warn) {
      warn(found.text());
    } else {
      print_warning("warning: " + found.text());
    }
  }
}

}  // namespace datafs::detail

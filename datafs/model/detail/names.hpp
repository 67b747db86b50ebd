// Short lists of columns' names.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace datafs::detail {

using Names = std::vector<std::string>;

inline bool is_among(const Names& names, const std::string& name) { return std::ranges::count(names, name) != 0; }

/// Each name once. An empty one stands for none.
inline Names union_of(Names first, const Names& second) {
  for (const std::string& name : second) {
    if (!name.empty() && !is_among(first, name)) first.push_back(name);
  }
  return first;
}

}  // namespace datafs::detail

#pragma once

#include <map>

#include "datafs/query/query.hpp"

namespace datafs::detail {

inline void remark(const Files& files, const Query& query, const std::string& message) {
  if (query.remark) return query.remark(message);
  files.warn(message);
}

/// Gathers warnings that hold for many paths, so that each is given once.
class PathWarnings {
 public:
  /// It will read "MESSAGE in PATH and 3 more".
  void add(const std::string& message, const std::string& path) {
    Paths& paths = found_.try_emplace(message, Paths{path, path}).first->second;
    if (std::exchange(paths.last, path) != path) ++paths.others;
  }

  void report(const Files& files) const {
    for (const auto& [message, paths] : found_) {
      files.warn(fmt::format("{} in {}{}", message, paths.first,
                             paths.others != 0 ? fmt::format(" and {} more", paths.others) : ""));
    }
  }

 private:
  struct Paths {
    std::string first, last;
    std::size_t others = 0;
  };
  std::map<std::string, Paths> found_;
};

}  // namespace datafs::detail

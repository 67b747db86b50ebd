// Groups whose runs differ in a parameter that no option names.
#pragma once

#include <map>
#include <set>

#include "datafs/model/detail/names.hpp"

namespace datafs::detail {

/// A path's scalars, as text.
struct PathSettings {
  /// Those that are keys of groups.
  std::string group;
  /// The parameters that no option names, and that are neither seeds nor bookkeeping: numbers, and texts.
  std::map<std::string, std::string> numbers, texts;
};

class PooledSettings {
 public:
  void add(const PathSettings& path);
  /// Those that differ within some group. A text that differs in every path only names the runs.
  Names names() const;

 private:
  std::size_t paths_ = 0;
  std::map<std::pair<std::string, std::string>, std::string> first_;  // by group and name
  std::map<std::string, std::set<std::string>> texts_;
  Names differing_;
};

}  // namespace datafs::detail

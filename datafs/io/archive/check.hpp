// Finding damage, and saving what it has spared.
#pragma once

#include "datafs/io/disk/input.hpp"

namespace datafs::detail {

using Progress = std::function<void(std::size_t done, std::size_t total)>;

struct CheckResult {
  /// One for each thing that is damaged or cannot be read.
  std::vector<std::string> problems;
  bool has_journal = false;
  /// All that can be read.
  Pinned sound;
  /// The paths of the nodes that are known and are not in `sound`.
  std::vector<std::string> left_out;
};

/// Reads every member, value and journal record of a file or folder.
CheckResult check(const fs::path& path, const LoadOptions& options, const Progress& progress);

}  // namespace datafs::detail

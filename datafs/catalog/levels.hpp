// The tables within a run that have an index of their own, as the levels of a `Log` do.
#pragma once

#include "datafs/io/files.hpp"

namespace datafs {

/// The levels below a directory, relative to it. It looks into a thousand directories at most, the nearest first.
std::vector<std::string> find_levels(Files& files, const std::string& path);

/// Where a logged value, or a directory such as `sse` of `sse/mean` and `sse/err`, lies in its level.
struct PlaceInLevel {
  /// The level is so many directories up.
  std::size_t depth = 0;
  /// Its name among the level's columns.
  std::string column;
  /// The level's columns that say which row is which: its index, runs and parts.
  std::vector<std::string> keys;
};

/// Nothing if no level counts the node's rows, or if the node is itself a level or a key.
std::optional<PlaceInLevel> place_in_level(Files& files, const std::string& path);

}  // namespace datafs

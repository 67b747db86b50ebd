// The history of the values that are changed through a mount.
#pragma once

#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// A node that has come, gone, or got other elements. The side that lacks it is of `Kind::none`.
struct Change {
  Path path;
  Pinned before, now;
};
/// At or below `path`, which is that of both nodes.
std::vector<Change> find_changes(const Pinned& before, const Pinned& now, const Path& path);

/// Calls `change`, and notes in the metadata of each value at or below `paths` that it has replaced what that was
/// before. Returns all that it has changed.
std::vector<Change> with_history(const Dir& dir, const std::vector<Path>& paths, const std::function<void()>& change);

}  // namespace datafs::detail

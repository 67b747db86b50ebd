// The history of the values that are changed through a mount.
#pragma once

#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// Calls `change`, and notes in the metadata of each value at or below `name` that it has replaced what that was
/// before.
void with_history(const Dir& dir, const std::string& name, const std::function<void()>& change);

}  // namespace datafs::detail

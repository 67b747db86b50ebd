// The folders that this process serves, into which it must not save.
#pragma once

#include "datafs/base/fd.hpp"

namespace datafs::detail {

void note_own_mount(const fs::path& folder, bool mounted);
bool is_own_mount(const fs::path& folder);

}  // namespace datafs::detail

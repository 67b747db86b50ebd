// Other programs' files and run folders. docs/formats.md and docs/folders.md have the rules.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs {

/// Registers the formats that this build has, except those whose extension is taken. It may be called again.
void register_formats();

}  // namespace datafs

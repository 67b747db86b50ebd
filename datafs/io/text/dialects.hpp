// Programs whose text the general rules would misread. docs/dialects.md says how each is read.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

/// The text as the program that it announces has laid it out. Nothing if it announces none.
std::optional<Cut> cut_by_dialect(const TextContext& context);

}  // namespace datafs::detail

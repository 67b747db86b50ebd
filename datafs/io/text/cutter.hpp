// Cutting a text into blocks by the general rules, which know no program's dialect.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

/// If `strict`, it is one block, and a line that is no comment is a row.
Cut cut_generally(const TextContext& context, FirstHeading first, bool strict = false);

}  // namespace datafs::detail

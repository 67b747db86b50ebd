// Choosing how to read a text: by its dialect, by the likeliest separator, or by another that passes the check.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

struct TextReading {
  std::shared_ptr<const Cut> cut;
  /// As `stack_blocks` gives them.
  std::vector<Pinned> columns;
};

/// Gives the warnings of that reading alone. If none is sound, it throws the fault of the likeliest, with the options
/// that were tried and gave a sound one.
TextReading choose_reading(const TextContext& context, const ColumnFilter& wanted);

}  // namespace datafs::detail

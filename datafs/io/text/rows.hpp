// The rows of blocks that have one heading, as columns.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

struct RowRequest {
  const Heading& heading;
  std::span<const TextStretch> stretches;
  /// For each column. The others are not kept.
  std::vector<bool> wanted;
  /// Whether a last line that is cut short is an error, and not a kill.
  bool strict = false;
};

struct ReadRows {
  /// A value for each column, without elements if it was not wanted.
  std::vector<Pinned> columns;
  std::vector<std::size_t> rows_of_stretch;
};

ReadRows read_rows(const TextContext& context, const RowRequest& request);

}  // namespace datafs::detail

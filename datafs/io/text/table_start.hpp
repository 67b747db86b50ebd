// Telling a table's header and first row from the titles above them.
#pragma once

#include "datafs/io/text/record_sample.hpp"

namespace datafs::detail {

/// It points into the sample that it was found in.
struct TableStart {
  /// The header, or else the first row.
  const Record* record = nullptr;
  bool is_header = false;
  /// Whether the header may as well be a title above another.
  bool is_in_doubt = false;
  /// Whether the header lacks a field for the first column, as R's does.
  bool lacks_first_name = false;
  /// For each field, whether the rows have mostly numbers there.
  std::vector<bool> holds_values;
};

/// `sample` must have records.
TableStart find_table_start(const RecordSample& sample, const TextOptions& options);

}  // namespace datafs::detail

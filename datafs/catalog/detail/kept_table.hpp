// A path's table and parameters, read once for `Files::keep_tables`.
#pragma once

#include "datafs/catalog/detail/parameters.hpp"

namespace datafs::detail {

struct KeptTable {
  /// As `Files::open_table` gives it.
  Pinned node;
  /// As `metadata_above`.
  Meta above;
  /// One for each name of `Query::with`.
  std::vector<FoundParameters> parameters;
};

/// Null if the caller is to open the path itself. One that turns out not to be keepable is given all the same.
std::shared_ptr<const KeptTable> kept_table(Files& files, const std::string& path, const std::vector<std::string>& with,
                                            ParameterCache& cache);

/// Of a directory in a snapshot, or in a copy of one.
Meta metadata_above(Files& files, const std::string& path);

}  // namespace datafs::detail

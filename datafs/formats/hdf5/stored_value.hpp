// A value as its file stores it, and the `Source` that shows it with its gaps.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail::hdf5 {

/// For each element, whether it is missing. It may be empty if none is.
using Mask = std::vector<bool>;

struct StoredRows {
  Array array;
  Mask missing;
};

/// From stored numbers to floats.
struct Scaling {
  DType dtype = DType::float64;
  double factor = 1;
  double offset = 0;
};

/// Only floats can be missing in part of a row, so integers that are become float64.
struct StoredValue {
  Outline outline;
  /// Gives the rows from `begin` up to `end`. A scalar has one row.
  std::function<StoredRows(std::size_t begin, std::size_t end)> read;
  bool reads_in_part = false;
  /// Whether any element can be missing. It is asked only of integers whose rows have several.
  std::function<bool()> may_lack_elements = [] { return false; };
  /// Whether such integers are then searched for a row that is partly missing. If not, they become float64 anyway.
  bool is_searched = true;
  std::optional<Scaling> scaling;
};

std::shared_ptr<const Source> source_of(StoredValue value);

}  // namespace datafs::detail::hdf5

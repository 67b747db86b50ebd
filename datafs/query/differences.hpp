// A comparison's differences, as a person reads them.
#pragma once

#include "datafs/query/compare.hpp"

namespace datafs {

/// A text for each group. It is empty where there is no such number.
struct RoundedDifferences {
  std::vector<std::string> differences, intervals, chances;
  bool has_intervals = false;
};

RoundedDifferences rounded_differences(const Comparison& comparison, const std::string& value);
/// `Comparison::table` with those texts in place of the columns `diff`, `low`, `high` and `p`.
Table table_at_a_glance(const Comparison& comparison);

}  // namespace datafs

// Numbers that were logged by name and step, as one table. docs/folders.md says what becomes of restarts.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail {

struct ScalarPoint {
  std::int64_t step = 0;
  /// NaN if it is not known.
  double wall_time = 0;
  double value = 0;
  bool is_float32 = true;
};
using ScalarPoints = std::vector<ScalarPoint>;

struct ScalarSeries {
  std::string name;
  ScalarPoints points;
};

/// Drops the points that restarts have abandoned, and counts them.
class Abandoned {
 public:
  /// Of the points that one writer has logged, in that order. What is left is in the order of the steps.
  void settle(ScalarPoints& points);
  /// Drops those at the end whose step is not below `step`.
  void drop_from(std::int64_t step, ScalarPoints& points);
  /// If there were any.
  std::optional<std::string> warning(const std::string& path) const;

 private:
  std::size_t count_ = 0;
  std::int64_t lowest_step_ = 0;
};

/// With the columns `step` and, if any point has one, `wall_time`. `file_bytes` bounds the size of the table.
Pinned table_by_step(std::vector<ScalarSeries> all, std::uint64_t file_bytes);

}  // namespace datafs::detail

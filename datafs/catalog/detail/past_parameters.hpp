// The parameters that the rows of a path were made with, from the record that their `Log` has kept.
#pragma once

#include "datafs/io/files.hpp"
#include "datafs/log/detail/recorded_level.hpp"

namespace datafs::detail {

class PastParameters {
 public:
  PastParameters() = default;
  /// Finds the level that `path` is or lies in, or else the levels among its `columns`.
  PastParameters(Files& files, const std::string& path, const std::vector<Pinned>& columns);

  /// `scalar`, which was read from `origin`, as the rows had it: a scalar if they all had one value, and else a column.
  /// Throws if the path has several levels, and no one value holds for them all.
  Pinned as_rows_were_made(Pinned scalar, const std::string& origin) const;

 private:
  struct Level {
    std::string log;  // the path of its directory
    RecordedLevel record;
  };

  /// Returns whether `log` is a `Log`'s directory that has this level.
  bool add_level(Files& files, const std::string& log, const std::string& name);

  std::string path_;
  bool has_row_per_step_ = false;  // within a level that has one for each rank of a job
  std::vector<Level> levels_;
};

}  // namespace datafs::detail

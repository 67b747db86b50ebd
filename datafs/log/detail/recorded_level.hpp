// Reads what `ParameterRecord` has written.
#pragma once

#include <map>

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

struct ParameterChanges;

/// One level of a stored `Log`, and the parameters of its rows.
class RecordedLevel {
 public:
  /// `log` is the listed directory of a log that has this level.
  RecordedLevel(Pinned log, const std::string& level);

  /// Whether the record has the parameter at this path from the log's directory.
  bool has(const std::string& path) const { return first_values_.contains(path); }
  /// That parameter, which is `present` now, as the rows had it. It is a scalar if they all had one value. Otherwise it
  /// is a column, which is missing in a row whose lower rows had several.
  Pinned parameter(const std::string& path, Pinned present) const;

 private:
  /// None if the level or its counter is not there.
  const Pinned* counter(std::size_t level, std::size_t of) const;
  std::size_t rows_of(std::size_t level) const;
  /// For each change, the first row that it bears on, and whether that row began before it.
  std::vector<std::pair<std::size_t, bool>> locate(const ParameterChanges& changes) const;

  Pinned log_;
  std::vector<std::string> names_;  // of the levels down to this one
  std::map<std::string, Meta> first_values_;
  std::map<std::string, Pinned> changes_;
};

}  // namespace datafs::detail

// The levels of a `Log` count different things, as do the dimensions of a NetCDF file, so their rows must not be
// matched by number.
#pragma once

#include <map>

#include "datafs/model/schema.hpp"

namespace datafs::detail {

class Levels {
 public:
  Levels() = default;
  /// A level is a directory with an index of its own: a `Log`'s or, where the table has none above it, one such as
  /// `step`.
  explicit Levels(std::span<const Pinned> columns);

  /// Takes `column` to be of the first level that any of `inputs` is of.
  void inherit(const std::string& column, const std::vector<std::string>& inputs);
  /// The innermost counter of the column's level; empty if it is in none.
  std::string counter_of(const std::string& column) const;
  /// Says why the rows of these columns do not belong together, if they do not.
  std::optional<std::string> mismatch(const std::vector<std::string>& columns) const;
  /// Throws that.
  void check(const std::vector<std::string>& columns) const;

 private:
  /// The level's directory, or nothing.
  std::string level_of(const std::string& column) const;

  std::map<std::string, Pinned> counters_;  // by directory
  std::map<std::string, std::string> inherited_;
  std::map<std::string, std::string> first_dimensions_;  // by column
};

}  // namespace datafs::detail

// The levels of a `Log` count different things, as do the dimensions of a NetCDF file, so their rows must not be
// matched by number.
#pragma once

#include <map>

#include "datafs/table/table.hpp"

namespace datafs::detail {

class Levels {
 public:
  Levels() = default;
  /// A level is a directory with a series of integers that has the directory's name.
  explicit Levels(std::span<const Pinned> columns);

  /// Takes `column` to be of the first level that any of `inputs` is of.
  void inherit(const std::string& column, const std::vector<std::string>& inputs);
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

// Which rows of a path are one series, for a burn-in and for `diff` and its kin. docs/roles.md has the rules.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs::detail {

/// Columns that differ between rows.
struct SeriesRoles {
  /// Those that are known to tell runs apart.
  std::vector<std::string> runs;
  /// The keys of groups that have no role.
  std::vector<std::string> keys;
  /// Outermost first.
  std::vector<std::string> index;
  /// Whether the user will be told what told the runs apart, as by the summary of a burn-in.
  bool is_reported = false;
};

/// The columns that tell its series apart. Throws where the rows leave that in doubt, and names the options that
/// settle it. It reads the table in slices.
std::vector<std::string> series_keys(const Table& table, SeriesRoles roles);

/// Whether, within the groups of `outer`, the values of `inner` stay for a while and come back, as a state's do. The
/// rows of different runs follow one another, or take strict turns.
bool comes_and_goes(const Table& table, const std::vector<std::string>& outer, const std::vector<std::string>& inner);

}  // namespace datafs::detail

// Edits of a `Log` of several levels, whose metadata `open` must stay at the first row that has not been aggregated.
#pragma once

#include "datafs/store/detail/replace_rows.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// The metadata of a `Log`'s directory.
inline constexpr std::string_view log_key = "log";

/// Whether `dir` has the counters of a log of several levels. Its `log_key` then follows from its rows, and a copy of
/// that may be out of date.
bool holds_nested_log(const Dir& dir);
/// Throws if the table of `node` would have the rows of several levels side by side.
void check_levels_are_apart(const Pinned& node);

/// One level of a log that has several.
class LogTable {
 public:
  /// The level that `path` is, or lies in.
  static std::optional<LogTable> around(const Dir& dir, const Path& path);

  /// Throws unless `columns`, whose rows are to be added or removed, are all that the level has. The paths are
  /// absolute.
  void check_is_whole(const std::vector<Path>& columns) const;
  /// Throws unless `rows` can follow the level's open rows.
  void check_can_append(const Table& rows) const;
  /// As `detail::replace_rows`, and moves `open` in the same commit. Throws if the counters cannot tell where to.
  /// Returns a warning if rows have changed that the level above has aggregated.
  std::optional<std::string> replace_rows(const Dir& dir, std::span<const RowReplacement> replacements) const;

 private:
  LogTable(Dir log, std::vector<std::string> levels) : log_(std::move(log)), levels_(std::move(levels)) {}

  Path path() const { return log_.path() / levels_.back(); }
  std::span<const std::string> levels_above() const { return std::span(levels_).first(levels_.size() - 1); }
  const std::string& parent() const { return levels_above().back(); }
  std::size_t first_open(const Meta& meta) const;
  /// Under the tree's mutex.
  void set_first_open(std::size_t row) const;

  Dir log_;
  std::vector<std::string> levels_;  // down to this one
};

}  // namespace datafs::detail

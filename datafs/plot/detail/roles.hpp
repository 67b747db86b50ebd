// Which columns lie along x, and which tell series apart. The schema decides whatever can change a number.
#pragma once

#include <algorithm>

#include "datafs/model/detail/levels.hpp"
#include "datafs/model/detail/names.hpp"
#include "datafs/plot/detail/hints.hpp"

namespace datafs::detail {

inline constexpr std::string_view mean_suffix = "/mean";

/// The name without `/mean`.
inline std::string stat_of(const std::string& name) {
  return name.ends_with(mean_suffix) ? name.substr(0, name.size() - mean_suffix.size()) : name;
}

/// What x is, which says which rows may be averaged.
enum class Along {
  rows,   ///< The number of each row in its run.
  guess,  ///< A column that looks like x. It places the rows, but they are matched by their numbers.
  index,
  choice,  ///< A column that an option or a hint asks for.
};

struct Roles {
  /// Whether rows that share an x are averaged. Unasked, only the parts of a run are, if they are many.
  bool averages() const { return pools || along == Along::choice || pools_parts; }

  std::string x;
  Along along = Along::rows;
  /// Whether x is, or stands for, a counter of the rows of a run, and not a setting such as a temperature.
  bool x_counts_rows = true;
  bool x_is_parameter = false;
  /// Whether each x is one step of a run.
  bool x_is_step = true;
  /// The counters of the index that lie outside x.
  Names outer;
  /// The keys of a series, and those of a run.
  Names series, runs;
  /// Whether the options ask for runs to be taken together.
  bool pools = false;
  /// Whether runs have parts, and whether those are too many for a line each.
  bool has_parts = false, pools_parts = false;
  Names parts;
};

/// Reads the schema and the hints of a table, of which it needs only the first rows.
class RoleReader {
 public:
  RoleReader(const Table& head, const PlotOptions& options);

  /// The option's kind, or else the hinted one, or else what suits the table.
  PlotKind kind() const;
  /// Of the rows that `column` belongs to. With no column, of the table's own.
  Roles roles(PlotKind kind, const std::string& column = "") const;
  /// Whether it counts the rows or tells them apart, so that it is not drawn unless it is named.
  bool is_key(const std::string& column) const;
  /// Whether it is the time along a path: an index, or the first of three or more columns if it rises.
  bool is_time(const std::string& column) const;
  /// Whether the two columns have the same rows, and so the same roles.
  bool are_of_one_level(const std::string& a, const std::string& b) const;
  const Levels& levels() const { return levels_; }
  const std::string& asked_x() const { return asked_x_; }

 private:
  Names index_of(const std::string& column) const;
  Names index_to_draw(Names index, const Names& free, const Names& runs) const;
  Names counters_outside(const Roles& roles, const Names& index) const;
  Names runs_of(const std::string& column) const;
  void place_parts(PlotKind kind, const std::string& column, Roles& roles) const;
  Names series_of(PlotKind kind, const Roles& roles) const;
  Names free_columns(const std::string& column) const;
  std::string x_of_kind(PlotKind kind, const Names& free, const Names& keys) const;
  std::string x_of_index(const Names& index, const Names& free) const;
  std::string guessed_x(const Names& free, const Names& keys, Names runs) const;
  Names keys_of_statistics(const Names& free, Names runs) const;
  bool has_only_tensors() const;
  bool tells_rows_apart(const Names& keys) const;

  const Table& head_;
  const PlotOptions& options_;
  Schema schema_;
  Levels levels_;
  std::string asked_x_;
  Names by_;
  Names sources_;
};

inline const Pinned& source_of(const Table& table, const std::string& name) {
  return table.source(table.position(name));
}
inline bool is_text(const Pinned& column) {
  return column.outline().dtype == DType::string && column.outline().shape.size() < 2;
}
/// Of plain real numbers, one a row.
inline bool is_plottable(const Pinned& column) {
  return is_real(column.outline().dtype) && column.outline().shape.size() < 2;
}
inline bool is_of_bars(PlotKind kind) { return kind == PlotKind::bar || kind == PlotKind::stacked; }
/// Whether the column rises from row to row within each group.
bool rises_in_each(const Table& table, const std::string& column, const Names& keys);
/// Whether it only says how sure the value or the `mean` beside it is.
bool qualifies_a_mean(const Table& table, const std::string& name);
/// Whether its rows are the counts of a histogram whose metadata has the edges.
bool has_edges(const Pinned& column);
/// Whether its first column names the others, as in a correlation table.
bool is_matrix(const Table& table);

}  // namespace datafs::detail

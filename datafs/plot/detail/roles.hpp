#pragma once

#include <algorithm>

#include "datafs/model/detail/levels.hpp"
#include "datafs/plot/detail/selection.hpp"

namespace datafs::detail {

inline constexpr std::string_view mean_suffix = "/mean";

/// Which columns are keys: along x, or telling series apart.
struct Roles {
  Roles(const Table& table, PlotKind kind, const PlotOptions& options);

  /// The columns at the front that say whose each row is, and that count the rows.
  std::vector<std::string> sources;
  std::vector<std::string> counters;
  std::string x;
  std::vector<std::string> by;
  /// If given, only these tell series apart in the legend.
  std::vector<std::string> colored_by;
  /// Whether rows that share an x are meant to be averaged.
  bool averaged;
  /// If runs are averaged along an inner counter: the keys of a run, within which it is counted on if it starts again.
  std::vector<std::string> counted_on_in;
  Levels levels;

 private:
  void take_keys_of_statistics(const Table& table, PlotKind kind);
  void choose_x(const Table& table, PlotKind kind, bool mixes_levels);
  void find_runs_to_count_on_in(const Table& table, bool has_ties);
};

inline bool has(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) != 0;
}
inline const Pinned& source_of(const Table& table, const std::string& name) {
  return table.source(table.position(name));
}
inline bool is_text(const Pinned& column) {
  return column.outline().dtype == DType::string && column.outline().shape.size() < 2;
}

/// The first column's that has one.
template <class T>
T hinted(const Table& table, T Hints::*hint) {
  for (std::size_t c = 0; c < table.columns(); ++c) {
    if (Hints hints(table.source(c)); hints.*hint != T()) return std::move(hints.*hint);
  }
  return {};
}

}  // namespace datafs::detail

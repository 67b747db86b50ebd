// The points of a plot that are means of rows.
#pragma once

#include "datafs/plot/detail/averager.hpp"
#include "datafs/plot/detail/route_finder.hpp"
#include "datafs/plot/detail/traced_lines.hpp"

namespace datafs::detail {

class AveragedPoints {
 public:
  /// What it is given must outlive it.
  AveragedPoints(const TracePass& pass, TracedLines& lines)
      : pass_(pass), lines_(lines), averager_(plan_of_averages()) {}

  bool tells_runs_apart() const { return averager_.tells_runs_apart(); }
  /// `places` are those of the parts of the rows.
  void add(const PlotBatch& rows, const std::vector<Part>& parts, const std::vector<RouteFinder::Placed>& places);
  /// Whether there are too many groups to hold.
  bool needs_sorting() const;
  void draw();

 private:
  const char* reducer_of_band() const;
  Averager::Plan plan_of_averages() const;
  std::string x_of_groups(const Table& groups) const;
  TracedNumbers numbers_of_groups(const Table& groups, const TracedColumn& column) const;
  void draw_groups(const Table& groups);
  void draw_in_order(const Table& groups, const Names& outer, const std::string& x);

  const TracePass& pass_;
  TracedLines& lines_;
  Averager averager_;
  bool starts_path_ = true;  // whether a path has begun since the averager was last given rows
};

}  // namespace datafs::detail

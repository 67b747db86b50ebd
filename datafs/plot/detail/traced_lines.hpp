// Placing points on the line of each series and column, and marking where runs fail or stop.
#pragma once

#include "datafs/plot/detail/line.hpp"
#include "datafs/plot/detail/rounds.hpp"
#include "datafs/plot/detail/trace_pass.hpp"
#include "datafs/plot/detail/traces.hpp"

namespace datafs::detail {

class TracedLines {
 public:
  /// All that it is given must outlive it. `series` and `survey` go on growing as the rows are read.
  TracedLines(const TracePass& pass, std::optional<Rounds>& rounds, const Numbering& series, const RunSurvey& survey);

  /// Once the survey is whole, and before the points of means are drawn.
  void find_coverages();
  /// `keys` are the outer counters, and then x.
  void draw(std::size_t series, const Part& part, std::span<const View<double>> keys,
            const std::vector<TracedNumbers>& columns);
  /// So far, without their curves.
  Traces& traces() { return traces_; }
  Traces finish();

 private:
  void add_lines(std::size_t series);
  const Coverage* coverage_of(std::size_t series, std::size_t column) const;
  std::string note_on_failures(const Plotted& column) const;
  double x_of(const Place& place) const;
  void mark_stops(TracedColumn& column) const;

  const TracePass& pass_;
  std::optional<Rounds>& rounds_;
  const Numbering& series_;
  const RunSurvey& survey_;
  Traces traces_;
  std::vector<std::map<Names, Coverage>> coverages_;  // of each column
  std::vector<Line> lines_;                           // of each column, for each series in turn
  std::vector<std::size_t> points_;                   // of each series, so far
};

}  // namespace datafs::detail

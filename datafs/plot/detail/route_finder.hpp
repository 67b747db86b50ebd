// Following each run's x, to find which route its rows need.
#pragma once

#include "datafs/plot/detail/trace_pass.hpp"
#include "datafs/table/detail/interpolation.hpp"

namespace datafs::detail {

class RouteFinder {
 public:
  /// The pass must outlive it. `has_rounds` says whether `Rounds` places an x that starts again.
  RouteFinder(const TracePass& pass, bool has_rounds) : pass_(pass), has_rounds_(has_rounds), needed_(pass.route) {}

  struct Placed {
    std::size_t series = 0;
    /// How many rows of its run came before.
    std::size_t rows_before = 0;
  };
  /// Takes the next rows of a run. `keys` are the outer counters and then x, and `rises` says whether x rises
  /// throughout. Nothing if they need another route.
  std::optional<Placed> take(const Part& part, const std::vector<View<double>>& keys, bool rises,
                             const std::vector<TracedNumbers>& columns);
  /// By the rows so far.
  Route needed() const;
  const Numbering& series() const { return series_; }

 private:
  // What is known of a run so far.
  struct RunSoFar {
    std::size_t series = 0;
    std::size_t rows = 0;
    /// How often x has gone back.
    std::size_t falls = 0;
    /// Of its first and latest row.
    double first_x = NAN, x = NAN;
    std::vector<double> outer;
  };

  RunSoFar& run_of(const Part& part);
  void follow(RunSoFar& run, const Part& part, const std::vector<View<double>>& keys, bool rises);
  bool may_interpolate() const;
  void compare_steps(const RunSoFar& run, const Part& part, const View<double>& x, bool rises,
                     const std::vector<TracedNumbers>& columns);
  bool steps_differ() const { return alignment_.steps_differ() && x_goes_along_runs_; }

  const TracePass& pass_;
  bool has_rounds_;
  Route needed_;
  Numbering series_, run_numbers_;
  std::vector<RunSoFar> runs_;
  Alignment alignment_;
  bool x_goes_along_runs_ = true;
};

}  // namespace datafs::detail

// How far each run reaches along x, and where its numbers fail.
#pragma once

#include "datafs/plot/detail/rows.hpp"

namespace datafs::detail {

/// The outer counters, if x starts again within them, and then x.
using Place = std::vector<double>;

/// Of one column in a series whose runs do not all begin and end together.
struct Coverage {
  /// What the mean at a place stands for.
  enum class Standing { all_runs, fewer_runs, failed };
  /// `keys` end with the numbers that make a place.
  Standing at(std::span<const View<double>> keys, std::size_t row) const;

  /// All the runs reach from the one to the other, unless one has no value at all.
  Place from, to;
  bool lacks_a_run = false;
  /// Where the first run stops whose last value has failed. It does not drop out of the mean there.
  std::optional<Place> failed_from;
  /// How many runs there are, and the fewest that reach some place.
  std::size_t runs = 0, fewest = 0;
};

/// A run that has gone wrong.
struct Stop {
  /// Such as "died" or "diverged".
  std::string how;
  /// Of its last value, or where it began to diverge, and the counters there. They are empty if unknown.
  Place place;
  std::string at;
};

/// Of one column in a series.
struct Stops {
  /// Such as "died", or "1 of 3 runs died".
  std::string remark() const;

  std::vector<Stop> all;
  std::size_t runs = 0;
};

/// Whether its remark tells of a run that has.
bool has_diverged(const Curve& curve);

class RunSurvey {
 public:
  struct Plan {
    /// The keys of a series, and those of a run.
    Names series, runs;
    Names columns;
    /// The columns that say where a number has failed. Without any, the number of its row does.
    Names counters;
    /// Whether to find how far the runs reach.
    bool has_spans = false;
    /// The columns of a `Place`. Without any, it is the number of the row.
    Names along;
    /// Whether x is known to count the rows. Any other x is a way along a run only if it rises from row to row.
    bool x_counts_rows = true;
    /// Whether each run goes on with its last value.
    bool carries = false;
    /// As `PlotRows::states`.
    std::string states;
  };

  /// What some rows of one run have of one column.
  struct Span {
    /// Empty if there are only gaps.
    Place first, last;
    bool ends_failed = false;
    /// The first row that has failed, and its counters.
    std::optional<std::size_t> failed_row;
    std::string failed_at;
    /// Whether it has any but gaps, and whether none of those is finite.
    bool has_values = false, has_only_diverged = false;
    std::optional<Stop> stop;
  };
  struct Stretch {
    Names keys;
    std::size_t rows = 0;
    /// Whether x rises from row to row, and its first and last value.
    bool rises = true;
    double first_x = NAN, last_x = NAN;
    std::vector<Span> columns;
  };

  explicit RunSurvey(Plan plan) : plan_(std::move(plan)), keys_(union_of(plan_.series, plan_.runs)) {}
  /// In a pass of its own.
  static RunSurvey of(const PlotRows& rows, Plan plan);

  /// The columns that it reads.
  Names needed() const;
  /// On any thread. The parts are by series, and within each by run.
  std::vector<Stretch> prepare(const Table& batch, const std::vector<Part>& parts) const;
  /// In the order of the rows.
  void add(const std::vector<Stretch>& stretches);

  /// For each series that has one, by its keys. A column that was not surveyed reaches as far as the rows do.
  std::map<Names, Coverage> coverages(const std::string& column) const;
  /// Such as "loss failed in b.zip at step 7", or nothing.
  std::string note_on_failures(const std::string& column) const;
  /// For each series that has any, by its keys. A column that was not surveyed stops where the rows do.
  std::map<Names, Stops> stops(const std::string& column) const;
  /// Of the run that has those keys.
  bool has_stopped(const Names& run, const std::string& column) const;
  /// Such as "b.zip died at step 7", of the stops that `note_on_failures` does not tell.
  std::string note_on_stops(const std::string& column) const;
  const Names& columns() const { return plan_.columns; }

 private:
  std::optional<std::size_t> position_or_x(const std::string& column) const;
  void find_stop(Span& span, const Part& part, const View<double>& values, const Table& batch, std::string how) const;
  Names names_of_runs() const;
  std::optional<Coverage> coverage_of(const std::vector<const Stretch*>& runs, std::size_t column) const;

  Plan plan_;
  Names keys_;
  Numbering numbers_;
  std::vector<Stretch> runs_;
};

}  // namespace datafs::detail

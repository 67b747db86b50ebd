// A run that records no state is judged by how far most runs have come.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/query/detail/plan.hpp"
#include "datafs/query/runs.hpp"

namespace datafs::detail {

/// How far a run's table goes.
struct RunReach {
  /// The column that counts its rows, or else "row", and where that ends. A table without rows has no end.
  std::string counter;
  std::optional<double> end;
  /// The measures that have a value in its last row.
  Names to_the_end;
  /// Those that lack one for longer than they ever did before, and where on the counter their last value is.
  std::vector<std::pair<std::string, double>> stopped;
  /// For each measure of validation, how many values follow its best.
  std::map<std::string, std::size_t> since_best;
};

/// Of a run that has a state, `stopped` is not looked for.
RunReach reach_of(const Table& table, const Schema& schema, const std::function<bool()>& has_state);

/// For each run, why it is incomplete, or else nothing. A reach is null if nothing is known of the run.
Names reasons_of_incomplete_runs(const Runs& runs, const std::vector<const RunReach*>& reaches);

/// What a scan knows of a path that holds one run.
struct ScannedReach {
  /// Nothing if it holds several.
  std::optional<RunReach> reach;
  /// Its values of the query's own keys.
  std::string setting;
};

/// Whether `Query::per_run` has to judge the paths by each other.
bool judges_paths(const Files& files, const Query& query);
/// Those that `RunsReader` takes for incomplete, unless they end as their setting does. It reads the paths again only
/// if `scanned` gives it cause.
IncompletePaths incomplete_paths(const Files& files, const Query& query, const std::vector<ScannedReach>& scanned);

}  // namespace datafs::detail

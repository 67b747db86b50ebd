// The rows of a query, as a plot reads them.
#pragma once

#include "datafs/plot/detail/rows.hpp"
#include "datafs/query/detail/scan.hpp"

namespace datafs::detail {

/// The paths of a plot, and their conditions as for `query_plot`.
struct PlotPaths {
  /// Without those that `Query::only` leaves out. Throws if that names a path which is not among them.
  PlotPaths drawn(Files& files) const;

  Query query;
  Names conditions;
};

/// For `PlotRows::all_series`, which is needed only if `all` has more paths than are drawn. `find` reads their series.
/// A path may be left out just because it cannot be read with the others, and then no series is known.
decltype(PlotRows::all_series) series_if_some_are_hidden(const PlotPaths& all, const PlotPaths& drawn,
                                                         decltype(PlotRows::all_series) find);

/// The first batch that has any rows.
Table first_rows(Files& files, Query query, const PlotOptions& options);
/// Adds the columns that only other paths have, as missing. What is not numbers in every path is not numbers.
Table with_columns_of_all_paths(const Table& head, Files& files, Query query, const PlotOptions& options);

/// Says in each panel how many runs `Query::per_run` has left out. The tables have the counts that `stats` adds.
void note_runs_left_out(Plot& picture, const std::vector<Table>& counts, const Query& query);

/// Goes through the rows as often as a plot asks, and gives the warnings once.
class PlotScanner {
 public:
  /// All that it is given must outlive it. `conditions` are as for `query_plot`.
  PlotScanner(Files& files, const Query& query, const PlotOptions& options, const Table& head, const Names& conditions);

  /// They are read through it.
  PlotRows rows();
  /// The column that has each path's condition, if they have any.
  const std::string& condition_key() const { return condition_key_; }
  /// For rows whose warnings have been given.
  void keep_quiet() { has_warned_ = true; }
  /// As `Scan::left_out`.
  const std::vector<Table>& left_out() const { return left_out_; }

 private:
  bool scan(const PlotRows::Wanted& wanted, const PlotRows::Reader& read);
  Table whole(const Names& more = {});
  PlotRows sorted_rows(const std::string& states);
  ScanPlan plan_for(const PlotRows::Wanted& wanted) const;
  bool x_is_a_key() const;
  Table completed(const Batch& batch, const Names& columns) const;

  Files& files_;
  const Query& query_;
  const PlotOptions& options_;
  const Table& head_;
  const Names& conditions_;
  std::string condition_key_;
  bool has_warned_ = false;
  std::optional<IncompletePaths> incomplete_;  // as the first scan has found them
  std::vector<Table> left_out_;
};

}  // namespace datafs::detail

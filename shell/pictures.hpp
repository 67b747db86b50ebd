// From the options of `datafs plot` to its picture. The browser draws in the same way.
#pragma once

#include "shell/queries.hpp"

namespace datafs::shell {

/// An operand, and the paths that it matches.
struct Condition {
  std::string operand;
  std::vector<std::string> paths;
};

class PlotRequest {
 public:
  /// `query` has the paths of all the conditions.
  PlotRequest(const Call& call, Query query, StatsQuery stats, std::vector<Condition> conditions);

  /// What `picture` draws. It is empty for a sweep, which is reduced as it is read.
  Table rows(Files& files) const;
  /// A table with the columns that can be drawn.
  Table sample(Files& files, const Table& rows) const;
  PlotOptions options(const Table& rows) const;
  Plot picture(Files& files, const Table& rows) const;

  /// The options that make no difference to `rows`.
  static const std::vector<std::string>& options_of_drawing();

 private:
  bool is_sweep() const { return !stats_.over.empty() || !stats_.derive.empty(); }
  bool has_series_of_conditions() const { return options_.mean && conditions_.size() > 1; }

  Query query_;
  StatsQuery stats_;
  PlotOptions options_;
  std::vector<Condition> conditions_;
};

}  // namespace datafs::shell

// From the options of `datafs plot` to its picture. The browser draws in the same way.
#pragma once

#include <algorithm>

#include "shell/queries.hpp"

namespace datafs::shell {

/// An operand, and the paths that it matches.
struct Condition {
  std::string operand;
  std::vector<std::string> paths;
};

/// Twice the picture's width, since it may be shown larger.
inline std::size_t resolution_for(const Call& call) {
  return 2 * std::clamp<std::size_t>(call.count("width", 0), SvgOptions().width, 10000);
}

class PlotRequest {
 public:
  /// `query` has the paths of all the conditions.
  PlotRequest(const Call& call, Query query, StatsQuery stats, std::vector<Condition> conditions);

  /// `resolution` is as in `PlotOptions`.
  Plot picture(Files& files, std::size_t resolution) const;
  const Query& query() const { return query_; }
  const PlotOptions& options() const { return options_; }

 private:
  Query query_;
  StatsQuery stats_;
  PlotOptions options_;
  std::vector<Condition> conditions_;
};

}  // namespace datafs::shell

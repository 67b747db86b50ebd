#pragma once

#include "datafs/query/query.hpp"
#include "datafs/stats/detail/warnings.hpp"

namespace datafs::detail {

/// `StatsQuery::advise`. It looks at tables until one has plainly correlated rows.
class Advice {
 public:
  explicit Advice(const StatsQuery& stats);

  bool is_looking() const { return is_wanted_ && found_.empty(); }
  /// `by` and `columns` are as in `group`.
  void look_at(const Table& table, const std::vector<std::string>& by, const std::vector<std::string>& columns);
  void report(const Files& files, const Query& query) const;

 private:
  const StatsQuery& stats_;
  bool is_wanted_;
  Warnings found_;
};

}  // namespace datafs::detail

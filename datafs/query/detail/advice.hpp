#pragma once

#include "datafs/query/detail/plan.hpp"
#include "datafs/stats/detail/pipeline.hpp"

namespace datafs::detail {

/// `StatsQuery::advise`. It looks at the start of the first few paths for plainly correlated rows.
class Advice {
 public:
  Advice(const Query& query, const StatsQuery& stats);
  bool is_wanted() const { return is_wanted_; }
  /// As a scan's `prepare`. `then` is what else is to be done with the batch.
  Consume look_at(const Batch& batch, Consume then);
  void look_at(const Table& table);
  void report(const Files& files) const;

 private:
  Warnings correlated_in(const Table& table) const;

  const Query& query_;
  const StatsQuery& stats_;
  bool is_wanted_;
  Warnings found_;
};

}  // namespace datafs::detail

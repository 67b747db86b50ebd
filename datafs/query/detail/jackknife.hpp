// Samples of each group: all its units, and then all but one in turn.
#pragma once

#include "datafs/query/detail/derive.hpp"

namespace datafs::detail {

class Jackknife {
 public:
  enum class LeavesOut { units, blocks };

  /// `is_empty` marks blocks that have no values. With `recomputes`, many are left out in bundles, so that the time
  /// stays in proportion to the rows.
  Jackknife(const Blocks& blocks, LeavesOut leaves_out, const std::vector<bool>& is_empty, bool recomputes);

  /// These have a row for each sample of each group.
  Array of_moments(const std::vector<WeightedMoments>& of_blocks, const Reducer& reducer) const;
  Array of_rows(const std::function<Array(const Table& rows, bool is_whole)>& compute) const;
  Array of_constant(const std::string& name) const;
  std::size_t groups() const { return groups_.size(); }
  /// How many samples of a group lack something.
  std::size_t left_out(std::size_t group) const { return groups_[group].end - groups_[group].begin; }
  std::size_t samples() const { return bundles_.size() + groups_.size(); }

  struct Estimate {
    double value, error;
    /// How many independent samples the blocks are worth; infinite for true units.
    double worth;
  };
  Estimate estimate(const View<double>& samples, std::size_t group) const;

 private:
  const Blocks& blocks_;
  bool are_blocks_;
  std::vector<std::size_t> first_blocks_;          // of each group
  std::vector<std::vector<std::size_t>> bundles_;  // the blocks that are left out together
  std::vector<RowRange> groups_;                   // of the bundles
  std::vector<bool> starts_run_;                   // for each bundle
};

}  // namespace datafs::detail

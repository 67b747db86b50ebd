// Samples of each group: all its units, and then all but one in turn.
#pragma once

#include "datafs/query/detail/derive.hpp"

namespace datafs::detail {

class Jackknife {
 public:
  /// `is_empty` marks units that have no values. With `recomputes`, many units are left out in bundles, so that the
  /// time stays in proportion to the rows.
  Jackknife(const Units& units, const std::vector<bool>& is_empty, bool recomputes);

  /// These have a row for each sample of each group.
  Array of_moments(const std::vector<Moments>& of_units, const Reducer& reducer) const;
  Array of_rows(const std::function<Array(const Table& rows, bool is_whole)>& compute) const;
  Array of_constant(const std::string& name) const;
  std::size_t groups() const { return groups_.size(); }
  std::size_t samples() const { return bundles_.size() + groups_.size(); }

  struct Estimate {
    double value, error;
    /// How many independent samples the blocks are worth; infinite for true units.
    double worth;
  };
  Estimate estimate(const View<double>& samples, std::size_t group) const;

 private:
  const Units& units_;
  std::vector<std::size_t> first_units_;           // of each group
  std::vector<std::vector<std::size_t>> bundles_;  // the units that are left out together
  std::vector<RowRange> groups_;                   // of the bundles
  std::vector<bool> starts_run_;                   // for each bundle
};

}  // namespace datafs::detail

// Several tables or runs side by side.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs {

/// Adds rows so that runs which stopped early go on with their last row, up to the highest `key` of any run. Rows are
/// of one run if they agree in the columns `runs`; within a run, no key may occur twice.
Table carry_forward(const Table& table, const std::string& key, const std::vector<std::string>& runs);

/// Each row of `left`, with the columns of the row of `right` that has equal keys; missing if none has. `on` defaults
/// to all the names that both have. A key that is missing or NaN matches nothing, and keys that `right` has twice are
/// an error. Its other columns whose names are taken are called `joined/NAME`.
Table join(const Table& left, const Table& right, std::vector<std::string> on = {});

enum class Correlation { pearson, spearman };

/// A row and a column for each plain numeric column, each pair over the rows that both have. A column in which a
/// number has failed has no correlation.
Table correlate(const Table& table, Correlation method = Correlation::pearson);

/// Stacks each table within several trees, as `stack` does, keeping the trees' structure. `sources` names the trees.
Pinned merge(std::vector<Pinned> trees, const std::vector<std::string>& sources);

struct DiffOptions {
  /// Numbers are the same if |a - b| <= absolute + relative * max(|a|, |b|).
  double absolute = 0;
  double relative = 0;
  /// Compares names, shapes and values, and not types, order, metadata, or the kind of a NaN.
  bool values_only = false;
};

struct Difference {
  Path path;
  std::string what;
};

/// Empty if the two are the same. A gap equals a gap, and a failed number a failed number.
std::vector<Difference> diff(Pinned a, Pinned b, const DiffOptions& options = {});

}  // namespace datafs

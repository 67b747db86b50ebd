// Tables in long form, in which a text such as `split` says what each of a step's rows was measured on.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs {

/// A column's name as an expression takes it.
std::string as_term(const std::string& column);

struct RowLabel {
  std::string column;
  /// One for each of its values, such as `split == "val"`. Validation comes first, and then test.
  std::vector<std::string> conditions;
  /// Whether the first is of validation or test.
  bool has_held_out = false;
};

/// The text columns under several values of which a run has one of the `measured` columns at the same step, or in both
/// training and validation. `runs` are the columns that tell runs apart.
std::vector<RowLabel> labels_within_steps(const Table& rows, const std::vector<std::string>& measured,
                                          const std::vector<std::string>& runs = {});

}  // namespace datafs

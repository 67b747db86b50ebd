// Which value of each column stands for a run, as formulas of `--per-run`.
#pragma once

#include "datafs/query/runs.hpp"
#include "shell/command.hpp"

namespace datafs::shell {

struct RunValue {
  /// Of a formula that is none of the choices, this is the formula's name.
  std::string column;
  /// Such as "least", or "at the least loss".
  std::string how;
  Query::Calculation formula;
  CompareQuery::Better better = CompareQuery::Better::hinted;

  /// As `--per-run` takes it.
  std::string text() const;
};

/// The call has `per-run` for each value that was chosen, and `rank` for the column that the groups are ranked by. Any
/// other column's value is its last.
class RunValues {
 public:
  RunValues(const Runs& runs, const Call& call);

  /// The one that ranks, then those that were chosen or are drawn, and then a few more. None if nothing is measured.
  const std::vector<RunValue>& shown() const { return shown_; }
  std::vector<std::string> texts() const;
  /// The texts of those that were chosen and are no last values.
  std::vector<std::string> texts_beside_last_values() const;
  /// The column that `name` is a value of, or else `name`.
  std::string column_of(const std::string& name) const;
  /// The name of the value that is shown for `column`, or else `column`.
  std::string name_of(const std::string& column) const;
  /// For the page: each column with its choices.
  Meta::List describe() const;

 private:
  std::vector<RunValue> choices_of(const Runs::Measure& measure) const;
  void show(const std::string& column);

  std::vector<Runs::Measure> measures_;
  std::vector<RunValue> choices_, chosen_, shown_;
};

}  // namespace datafs::shell

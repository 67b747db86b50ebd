// Steps that a restart has repeated, in a table that does not say what a step is. docs/roles.md has the rules.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// The columns in which to look for restarts.
struct StepIndex {
  /// Outermost first.
  Names names;
  /// Whether rows may well share a value, as they may a time.
  bool may_tie = false;
  /// Whether only its name suggests it, so that it may cause a refusal, but no row is dropped by it.
  bool is_guess = false;
};

class Restarts {
 public:
  /// Rows that differ in `series` never repeat each other. The rows `part_starts` begin a part of the run. It reads
  /// other columns only if the index gives it cause.
  Restarts(const Table& table, const StepIndex& index, Names series, std::span<const std::size_t> part_starts = {});

  bool empty() const { return abandoned_.empty(); }
  /// Throws unless it is empty, and names the first place and the options that settle it. `prefix` is the directory of
  /// the table within its path.
  void refuse(const std::string& prefix = "") const;
  /// A column of the table, without the rows that later ones replace.
  Array later_rows(const Array& column) const;
  std::size_t abandoned_rows() const { return abandoned_.size(); }

 private:
  std::vector<std::size_t> abandoned_;  // in rising order
  std::string first_;
  StepIndex index_;
  Names may_be_runs_;
};

/// Whether `undeclared_index` or `guessed_indexes` may want a column of this name.
bool may_be_steps(const std::string& name);
/// Empty if something has declared the index: a `Log` and a dialect see to their own restarts. `schema` is the table's.
StepIndex undeclared_index(const Table& table, const Schema& schema);
/// Those that are worth a look besides.
std::vector<StepIndex> guessed_indexes(const Table& table, const Schema& schema);

}  // namespace datafs::detail

// The parts of a run that go through its steps side by side, as ranks and atoms do. They may be correlated in any way,
// so errors take the rows of a step together.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/table/detail/key_index.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// Whether it declares such parts. Those of a `stage` follow each other instead, and are series of their own.
bool tells_parts_apart(const Pinned& column);
/// The columns in which the rows of one step agree.
Names step_columns(const Table& table);

struct RunKeys {
  Names runs, parts;
  /// Empty if there are no parts. If a table has no index, the nth rows of the parts are a step.
  Names steps;

  bool has_parts() const { return !parts.empty() || !steps.empty(); }
  Names all() const { return union_of(union_of(runs, parts), steps); }
};
/// Sorts `series`, which are as `run_columns` gives them. Parts that are among `apart` count as runs.
RunKeys run_keys(const Table& table, const Names& series, const Names& apart = {});

/// Numbers the steps of each run from 0, as batches come.
class StepCounter {
 public:
  /// What it needs of a batch.
  struct Rows {
    Rows(const Table& batch, const RunKeys& of);
    bool has_index;
    std::vector<Array> keys;
  };
  /// A row that lacks its index is a step by itself.
  std::vector<std::uint32_t> steps_of(const Rows& rows, const std::vector<std::uint32_t>& run_of_row);

 private:
  KeyIndex keys_;
  Growing<std::uint32_t> of_key_;  // the number of a step, or how many rows a part has had
  Growing<std::uint32_t> steps_of_run_;
};

/// The same for a whole table.
std::vector<std::uint32_t> step_numbers(const Table& table, const RunKeys& keys);

}  // namespace datafs::detail

// What a `Profile` has measured, as plain data.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs {

struct OpUsage {
  std::string name;
  std::int64_t count = 0;
  /// Includes the scopes within it.
  double seconds = 0;
  double bytes = 0;
  double flops = 0;
};

struct Usage {
  /// `host:process:device`.
  std::string identity;
  Time start;
  Time end;
  /// The op time: that in outermost scopes, summed over threads.
  double seconds = 0;
  /// In order of first use.
  std::vector<OpUsage> ops;
  /// The same by call stack, named as `step;matmul`.
  std::vector<OpUsage> stacks;
  /// Of other identities. They have no remotes of their own.
  std::vector<Usage> remotes;

  /// Sums what has an equal identity, with the earliest start and the latest end. The rest become remotes.
  void merge(const Usage& other);
  double wall_seconds() const;
  /// Op time ÷ wall time; NaN if nothing was measured. Several threads can take it past 1.
  double utilisation() const;

  /// A row for each op, or each stack: totals, rates per second of its own time and of wall time, and utilisation.
  Table op_table() const;
  Table stack_table() const;
  /// The same with a row for each identity, this one first.
  Table summary() const;

  /// The directory that a `Profile` keeps, and back. Throws `Errc::malformed` for one that holds none.
  Pinned to_directory() const;
  static Usage from_directory(Pinned dir);
};

}  // namespace datafs

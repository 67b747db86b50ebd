// What the comment at the end of a run's file says: how the run ended, and whether a journal follows its snapshot.
#pragma once

#include "datafs/io/status.hpp"
#include "datafs/io/zip/records.hpp"

namespace datafs::detail {

struct Outcome {
  /// Never `running`, which only the lock can tell.
  RunState state = RunState::finished;
  std::string message;
  friend bool operator==(const Outcome&, const Outcome&) = default;
};

struct RunComment {
  Outcome outcome;
  /// Given if a journal follows the snapshot. In the snapshot's own end record it is 0.
  std::optional<std::uint64_t> snapshot_size;
  /// Of a closed run, `steps_to_note`, and where in the file the comment then begins.
  std::optional<std::string> steps;
  std::uint64_t position = 0;

  /// Empty for a finished run without `steps`. Without those it fits in a page, as a long message loses its middle.
  std::string text() const;
  /// Any other program's comment is that of a finished run.
  static RunComment parse(const ZipComment& last);
};

}  // namespace datafs::detail

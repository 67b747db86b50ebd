// Finding the checkpoint that a job goes back to. Nothing here writes.
#pragma once

#include "datafs/io/ranks/manifest.hpp"
#include "datafs/job/detail/agreement.hpp"
#include "datafs/job/detail/decomposition.hpp"

namespace datafs::detail {

/// A job as of one checkpoint.
struct SavedJob {
  std::uint64_t serial() const { return stretches.empty() ? 0 : stretches.back().checkpoint.value(); }

  /// The last has the checkpoint too. Empty if there is none.
  Manifest stretches;
  /// In the last of them.
  Decomposition blocks;
};

struct Restart {
  SavedJob saved;
  /// Whether a job that has no checkpoint has anything else.
  bool holds_rows = false;
};

/// Collective. Each rank reads its share of the files. It throws if one is missing, or if the values that were set at
/// that checkpoint are damaged.
Restart find_restart(Agreement& ranks, const fs::path& folder, Manifest stretches);

}  // namespace datafs::detail

// The earlier instants of a run within a snapshot. A hidden last directory has a record that goes back to each, and the
// values that are not a beginning of the present ones.
#pragma once

#include "datafs/io/journal/history.hpp"

namespace datafs::detail {

inline constexpr std::string_view checkpoints_name = ".datafs.checkpoints";

/// The tree to save. It depends only on what the instants hold, which must be loaded.
Pinned snapshot_of(Instants<Pinned> instants);
/// Whether the last child of a listed snapshot is that directory.
bool has_checkpoints(Pinned& snapshot);
/// Of a loaded snapshot.
History history_of(Pinned snapshot);

}  // namespace datafs::detail

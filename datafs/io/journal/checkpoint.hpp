// A checkpoint within a snapshot: a hidden directory that says how it differs. docs/format.md has the details.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

inline constexpr std::string_view checkpoint_name = ".datafs.checkpoint";

/// Gives a loaded snapshot its last child. That depends only on what the two trees hold. Without `checkpoint`, they are
/// known to be the same.
void add_checkpoint(Pinned& snapshot, std::optional<Pinned> checkpoint);
/// Takes that child out of a listed snapshot, if it has one.
std::optional<Pinned> take_checkpoint(Pinned& snapshot);
/// The tree of the checkpoint, from the loaded snapshot and what was taken out of it.
Pinned apply_checkpoint(const Pinned& snapshot, Pinned differences);

}  // namespace datafs::detail

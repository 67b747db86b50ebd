// Format version 3 keeps a checkpoint in a snapshot as a hidden directory that says how it differs.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail::version3 {

inline constexpr std::string_view checkpoint_name = ".datafs.checkpoint";

/// Takes that directory out of a listed snapshot, if it has one.
std::optional<Pinned> take_checkpoint(Pinned& snapshot);
/// The tree of the checkpoint, from the loaded snapshot and what was taken out of it.
Pinned apply_checkpoint(const Pinned& snapshot, Pinned differences);

}  // namespace datafs::detail::version3

// How far the job that writes a run has got.
#pragma once

#include "datafs/io/journal/saved_tree.hpp"

namespace datafs::detail {

/// For each `Log` in a tree, its path and the counters of its latest row, such as "log: block 3, sweep 120".
std::string log_steps(Pinned top);

/// A run with many nodes is slow to open, so its file notes that text for `datafs status`. These give nothing for a
/// run that needs no note, or whose counters cannot be read. `top` must be loaded.
std::optional<std::string> steps_to_note(const Pinned& top);
std::optional<std::string> steps_to_note(const SavedTree& tree, const std::shared_ptr<const PieceFiles>& files);

}  // namespace datafs::detail

// A job that is restarted from a checkpoint writes some steps again, and the later rows count.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

/// Declares a column or key as the index. Takes out the rows that restarts have abandoned, and numbers the stages.
/// Without a `rule`, only the onsets of blocks count.
void declare_steps(const TextContext& context, Cut& cut, const std::string& name,
                   std::optional<GoingBack> rule = GoingBack::by_step);
/// The same for the first column.
void declare_first_as_steps(const TextContext& context, Cut& cut);
/// For a first column that counts no steps, and so has no restarts.
void declare_first_as_index(Cut& cut);

}  // namespace datafs::detail

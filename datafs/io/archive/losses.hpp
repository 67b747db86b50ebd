// What a copy would lose in silence: that its run has not finished, and what delimited text cannot hold.
#pragma once

#include "datafs/io/status.hpp"

namespace datafs::detail {

/// Gives `state_key` to a directory, unless the state is `finished`.
void declare_state(Pinned& dir, RunState state);
/// Gives it to each directory whose path is in a run that has not finished.
void keep_states_as_metadata(std::vector<Pinned>& nodes, const std::vector<std::string>& paths,
                             const LoadOptions& options);
/// Each table in and below `dir` gets it as a scalar, unless it has such a column from an earlier merge.
void add_state_to_tables(Pinned& dir, RunState state);
/// Failed numbers, and the role of a weight.
void warn_of_what_text_loses(Pinned node, const LoadOptions& options);

}  // namespace datafs::detail

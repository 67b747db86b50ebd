// The table that `merge` makes of runs' summaries has a row for each run, and a column of their states.
#pragma once

#include "datafs/query/detail/plan.hpp"

namespace datafs::detail {

inline constexpr std::string_view unfinished_is_left_out =
    "a run that has not finished is left out, unless Query::unfinished is given,";

/// If `values` are such a table, the numbers of its unfinished runs become gaps, except in `keys`.
void leave_out_merged_summaries(std::vector<Pinned>& values, const Names& keys, const std::string& path,
                                Warnings& warnings);

}  // namespace datafs::detail

// Whether the ranks hold copies of one set value, or each has a value of its own.
#pragma once

#include <map>
#include <set>

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// One node as each rank that has it has it.
using OnEachRank = std::map<std::size_t, const Pinned*>;

/// `values` are the set values and plain files of a directory that are no blocks, and `dir` has its name and metadata.
/// Gives the names of those that are each rank's own.
///
/// A value is so if the ranks differ in it. So is an array that has as many rows as such a value beside it, unless it
/// is in `params`. Where the ranks agree, the metadata `per_rank` of the value or its directory decides.
std::set<std::string> values_of_each_rank(const Pinned& dir, const std::vector<OnEachRank>& values);

}  // namespace datafs::detail

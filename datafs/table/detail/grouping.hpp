// `group` and `describe` for callers that reduce many tables, and warn once.
#pragma once

#include "datafs/stats/detail/warnings.hpp"
#include "datafs/table/group.hpp"

namespace datafs::detail {

/// The positions of the columns that `group` reduces.
std::vector<std::size_t> columns_to_reduce(const Table& table, const GroupOptions& options);
bool any_is_of_runs(std::span<const Reducer> reducers);

Table group_with_doubts(const Table& table, const GroupOptions& options, Warnings& doubts);
/// `options.by` is not used.
Table describe_with_doubts(const Table& table, const GroupOptions& options, Warnings& doubts);

}  // namespace datafs::detail

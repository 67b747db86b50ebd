// Statistics of rows that come in parts. Each part is reduced to a table of partial results, which has the keys and
// then `x/moment0`… for each column. Stacked, such tables merge into one of the same form.
#pragma once

#include "datafs/stats/detail/moments.hpp"
#include "datafs/table/group.hpp"

namespace datafs::detail {

/// Those that give `moment0`…. With weights, `squared_weights` follows.
std::vector<Reducer> moment_reducers(bool with_weights = false);
/// Whether partial results are enough for it.
bool can_merge(const Reducer& reducer);
/// Of exactly `options.columns`, which must be real.
Table partial_results(const Table& table, const GroupOptions& options);
/// A row for each group of stacked partial results.
Table merged_partials(const Table& parts, const std::vector<std::string>& keys);

/// The columns that the partial results are of.
std::vector<std::string> columns_of_partials(const Table& partials);
bool has_partials_of(const Table& partials, const std::string& column);
/// For each row, each element of the cell.
std::vector<Moments> moments_of_partials(const Table& partials, const std::string& column);
std::vector<WeightedMoments> weighted_moments_of_partials(const Table& partials, const std::string& column);
/// What `group` would have given, for each row. `options.columns` are exact names.
Table final_results(const Table& partials, const GroupOptions& options);
/// Those columns of `table`, with their metadata.
std::vector<Pinned> key_values(const Table& table, const std::vector<std::string>& keys);

}  // namespace datafs::detail

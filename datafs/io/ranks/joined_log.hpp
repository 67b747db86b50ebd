// What a `Log` keeps beside its rows, moved to the rows of the joined tables.
#pragma once

#include "datafs/io/ranks/rank_table.hpp"

namespace datafs::detail {

/// Whether the last of these levels has dropped rows, as `LogOptions::keep_open_only` makes it do.
bool keeps_open_rows_only(const SharedNode& log, const std::vector<std::string>& levels);
/// Gives `joined` its open rows and its record of parameters. Its levels are listed, and `tables` has one for each.
void complete_joined_log(Pinned& joined, const SharedNode& log,
                         std::span<const std::shared_ptr<const RankTable>> tables);

}  // namespace datafs::detail

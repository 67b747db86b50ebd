// Saying why a statistic is NaN.
#pragma once

#include "datafs/query/detail/scan.hpp"

namespace datafs::detail {

inline constexpr Caveat stat_has_failed = {"a stat was set to NaN, and so is what is made of it", nullptr};

/// As a pipe is.
bool is_read_only_once(const std::string& path);

/// If a number in `result` has failed, it reads the rows of `plan` again, and warns of the runs in which one has.
void name_failed_runs(Files& files, const Query& query, ScanPlan plan, const Table& result);

}  // namespace datafs::detail

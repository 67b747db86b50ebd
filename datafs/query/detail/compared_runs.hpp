// The runs that `query_compare` compares, and what their columns are.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/query/compare.hpp"

namespace datafs::detail {

struct ComparedRuns {
  /// One for each run. Those that are left out have gaps for values.
  Table rows;
  Names values;
  /// Those of `CompareQuery::by`, and then the others that differ.
  Names parameters;
  /// What tells runs of one setting apart, besides the path.
  Names seeds;
  /// As `PerRun::left_out`, with all the parameters for keys.
  Table left_out;
};

ComparedRuns compared_runs(Files& files, Query query, const CompareQuery& compare);

/// How many different rows these columns have.
std::size_t count_settings(const Table& rows, const Names& columns);

}  // namespace datafs::detail

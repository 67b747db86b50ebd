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

/// The names of `Query::with` for the first of the paths that has parameters. A job that has just started may have
/// none.
Names first_usual_parameters(const Files& files, const std::vector<std::string>& paths);
/// Text, such as a protein's `chain`, is no seed, but names a condition.
bool is_seed(const Field& field);
/// Text that differs in every run only names the runs, if the other parameters and recurring seeds tell them apart too.
Names labels_of_runs(const ComparedRuns& runs, const Schema& schema, const Names& by);

/// How many different rows these columns have.
std::size_t count_settings(const Table& rows, const Names& columns);

}  // namespace datafs::detail

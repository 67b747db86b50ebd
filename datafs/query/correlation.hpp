// What `datafs corr` shows.
#pragma once

#include "datafs/query/query.hpp"
#include "datafs/table/compare.hpp"

namespace datafs {

/// `correlate` of `query_table`. A pair of values of frames counts once in each frame, and not once for each atom.
Table query_corr(Files& files, Query query, Correlation method = Correlation::pearson);

}  // namespace datafs

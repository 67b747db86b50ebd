// How long the columns of runs remember their values: what `datafs acf` shows. docs/papers.md has the rules.
#pragma once

#include "datafs/query/query.hpp"

namespace datafs {

struct AcfOptions {
  /// The keys of the groups whose runs are averaged.
  std::vector<std::string> by;
  /// The greatest lag. By default it is about five times each group's longest `tau`.
  std::optional<std::size_t> lags;
};

/// A row for each group and `lag`, with `X/mean`, `X/err` and `X/count` of the runs' autocorrelation functions.
Table query_acf(Files& files, const Query& query, const AcfOptions& options = {});

}  // namespace datafs

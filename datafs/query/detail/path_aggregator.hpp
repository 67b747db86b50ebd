#pragma once

#include "datafs/query/detail/plan.hpp"
#include "datafs/stats/detail/pipeline.hpp"
#include "datafs/table/detail/aggregator.hpp"

namespace datafs::detail {

/// For groups that end with their path, and so need not be held after it.
class PathAggregator {
 public:
  /// Is given one path's results on any thread, and says what is to be done with them in their turn.
  using Use = std::function<Consume(Aggregated results)>;

  /// `warnings` gets the caveats of paths that have several batches.
  PathAggregator(const GroupOptions& options, Warnings& warnings)
      : options_(options), warnings_(warnings), of_all_(options) {}

  Consume prepare(Batch& batch, Use use) {
    if (batch.is_first && batch.is_last) {
      Aggregator own(options_, true);
      own.merge(own.prepare(batch.table, batch.runs, true, batch.has_whole_index));
      return use(own.results(batch.warnings));
    }
    return [this, partial = of_all_.prepare(batch.table, batch.runs, batch.is_first, batch.has_whole_index),
            is_last = batch.is_last, context = batch.warnings.context, use = std::move(use)] {
      if (partial.starts_path) of_path_ = std::make_unique<Aggregator>(options_);
      of_path_->merge(partial);
      warnings_.context = context;
      const bool goes_on = !is_last || use(std::exchange(of_path_, nullptr)->results(warnings_))();
      warnings_.context.clear();
      return goes_on;
    };
  }

 private:
  GroupOptions options_;
  Warnings& warnings_;
  Aggregator of_all_;  // it only prepares
  std::unique_ptr<Aggregator> of_path_;
};

}  // namespace datafs::detail

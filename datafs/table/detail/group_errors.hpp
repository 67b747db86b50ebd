// The reducer `err` of many groups whose rows come in batches.
#pragma once

#include <deque>

#include "datafs/stats/detail/errors.hpp"
#include "datafs/stats/detail/large_array.hpp"

namespace datafs::detail {

/// Many small blocks, which lie in scratch files once they are beyond the budget. For one thread.
class ScratchPool {
 public:
  std::pmr::memory_resource* resource() { return &pool_; }

 private:
  class Chunks : public std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t alignment) override;
    void do_deallocate(void* /*block*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
    std::vector<LargeArray> chunks_;
  };

  Chunks chunks_;
  std::pmr::monotonic_buffer_resource growing_{&chunks_};
  std::pmr::unsynchronized_pool_resource pool_{{.largest_required_pool_block = std::size_t{1} << 14}, &growing_};
};

/// A series is the values that one run has in one group. Each path numbers its own.
class GroupErrors {
 public:
  explicit GroupErrors(std::shared_ptr<ScratchPool> pool)
      : pool_(std::move(pool)), open_(pool_->resource()), of_parts_(pool_->resource()), groups_(pool_->resource()) {}

  /// Before each batch. No series goes on from one path into the next. Paths count from 1.
  void begin_batch(std::uint32_t path, std::size_t series);
  /// Gaps are skipped.
  void add(std::size_t series, std::size_t group, double x) {
    Series& own = series_[series];
    if (is_gap(x)) return;
    if (own.path != path_) {
      own = {.path = path_, .first = x};
    } else {
      opened(own, group).add(x);
    }
  }
  /// These must have none.
  void add(std::size_t series, std::size_t group, std::span<const double> x);

  /// The same in a path whose runs have parts. `step` counts within the series.
  void add_to_step(std::size_t series, std::size_t group, std::size_t step, double x);

  /// Once all the values have been added.
  void finish() { begin_batch(path_ + 1, 0); }
  const RunErrors& of_group(std::size_t group) const { return group < groups_.size() ? groups_[group] : none_; }

 private:
  // One that has a single value costs no more than this.
  struct Series {
    std::uint32_t path = 0;
    std::uint32_t open = 0;  // from 1, once it has a second value
    double first = 0;
  };
  template <class Run>
  struct Open {
    Run run;
    std::size_t group;
  };

  RunErrors& errors_of(std::size_t group);
  BlockedRun& opened(Series& series, std::size_t group) {
    if (series.open == 0) [[unlikely]] {
      open_.emplace_back(Open<BlockedRun>{BlockedRun(pool_->resource()), group}).run.add(series.first);
      series.open = static_cast<std::uint32_t>(open_.size());
    }
    return open_[series.open - 1].run;
  }

  std::shared_ptr<ScratchPool> pool_;
  std::uint32_t path_ = 0;
  Growing<Series> series_;
  std::pmr::deque<Open<BlockedRun>> open_;
  std::pmr::deque<Open<RunOfParts>> of_parts_;
  std::pmr::deque<RunErrors> groups_;
  RunErrors none_;
};

}  // namespace datafs::detail

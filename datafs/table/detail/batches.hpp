// Long tables are worked on a batch at a time, which fits the cache.
#pragma once

#include <algorithm>

#include "datafs/stats/detail/pipeline.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

inline constexpr std::size_t batch_rows = std::size_t{1} << 16;

inline std::size_t rows_in_a_batch(std::size_t widest_cell) {
  return std::max<std::size_t>(batch_rows / std::max<std::size_t>(widest_cell, 1), 1);
}

/// Calls `prepare` on any thread for each slice of `table`, at least one, and then what it returns in their order.
/// With `holds_all_columns`, a wide table has shorter slices. One from `with_step_marks` is cut between steps.
void for_each_batch(const Table& table, const std::function<Consume(const Table& batch, bool is_first)>& prepare,
                    bool holds_all_columns = false);

}  // namespace datafs::detail

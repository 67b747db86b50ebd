#include "datafs/table/detail/batches.hpp"

#include "datafs/table/detail/steps.hpp"

namespace datafs::detail {

void for_each_batch(const Table& table, const std::function<Consume(const Table&, bool)>& prepare,
                    bool holds_all_columns) {
  std::size_t widest = holds_all_columns ? table.columns() / 8 : 1;
  bool reads_in_part = true;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Pinned& value = table.source(c);
    widest = std::max(widest, count_of(value.outline().cell()));
    reads_in_part = reads_in_part && (!value.source || table.is_constant(c) || value.source->reads_in_part());
  }
  // Each batch finds and merges its groups anew, so a long table, which has enough to share, has longer ones.
  const bool is_long = !holds_all_columns && table.rows() >= 64 * rows_in_a_batch(widest);
  const std::size_t rows = rows_in_a_batch(widest) * (is_long ? 4 : 1);
  if (table.rows() <= rows) {
    prepare(table, true)();
    return;
  }
  const Table whole = reads_in_part ? table : table.loaded();
  std::vector<RowRange> cuts;
  for (std::size_t first = 0; first < table.rows(); first += rows) cuts.push_back({first, first + rows});
  if (const std::size_t last = table.columns() - 1; is_step_mark(table.source(last).name))
    cuts = batches_of_steps(table.column(last), rows);
  const auto of_step = [&](std::size_t step) {
    return prepare(whole.slice(cuts[step].begin, cuts[step].end), step == 0);
  };
  run_in_order(1, [&](std::size_t, std::size_t) { return Job{cuts.size(), of_step}; });
}

}  // namespace datafs::detail

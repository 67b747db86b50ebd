#include "datafs/query/detail/jackknife.hpp"

#include <algorithm>

#include "datafs/stats/detail/sample.hpp"

namespace datafs::detail {

Jackknife::Jackknife(const Blocks& blocks, LeavesOut leaves_out, const std::vector<bool>& is_empty, bool recomputes)
    : blocks_(blocks), are_blocks_(leaves_out == LeavesOut::blocks) {
  constexpr std::size_t many_rows = 1000000;
  const std::size_t most_recomputed = blocks.rows.rows() > many_rows ? 32 : 200;
  const std::vector<std::uint32_t> owner_of_block =
      find_groups(blocks.partials, are_blocks_ ? Names{blocks.run} : blocks.units).all();
  const auto owner = [&](std::size_t block) { return owner_of_block[block]; };
  const GroupedRows order = order_by_group(find_groups(blocks.partials, blocks.by));
  for (const RowRange range : order.ranges) {
    std::vector<std::size_t> own(order.rows.data() + range.begin, order.rows.data() + range.end);
    first_blocks_.push_back(own.front());
    std::erase_if(own, [&](std::size_t block) { return is_empty[block]; });
    std::ranges::stable_sort(own, {}, owner);
    std::vector<std::size_t> starts;  // of what is never divided
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (are_blocks_ || i == 0 || owner(own[i]) != owner(own[i - 1])) starts.push_back(i);
    }
    const std::size_t count = starts.size(), bundles = recomputes ? std::min(count, most_recomputed) : count;
    starts.push_back(own.size());
    for (std::size_t b = 0; b < bundles; ++b) {
      const std::size_t begin = starts[count * b / bundles], end = starts[count * (b + 1) / bundles];
      starts_run_.push_back(b == 0 || owner(own[end - 1]) != owner(own[begin - 1]));
      bundles_.emplace_back(own.data() + begin, own.data() + end);
    }
    groups_.push_back({bundles_.size() - bundles, bundles_.size()});
  }
}

// What is left is what comes before merged with what comes after, so nothing is subtracted.
Array Jackknife::of_moments(const std::vector<WeightedMoments>& of_blocks, const Reducer& reducer) const {
  const auto of_bundle = [&](std::size_t b) {
    WeightedMoments total;
    for (const std::size_t block : bundles_[b]) total = merge(total, of_blocks[block]);
    return total;
  };
  Builder values(DType::float64);
  const auto push = [&](const WeightedMoments& moments) {
    values.push(reducer.definition().from_moments(moments.effective()));
  };
  for (const auto [begin, end] : groups_) {
    std::vector<WeightedMoments> from(end - begin + 1);
    for (std::size_t b = end; b-- > begin;) from[b - begin] = merge(of_bundle(b), from[b - begin + 1]);
    push(from.front());
    WeightedMoments before;
    for (std::size_t b = begin; b < end; ++b) {
      push(merge(before, from[b - begin + 1]));
      before = merge(before, of_bundle(b));
    }
  }
  return values.pin();
}

Array Jackknife::of_rows(const std::function<Array(const Table&, bool)>& compute) const {
  std::vector<std::size_t> bundle_of_block(blocks_.partials.rows());
  for (std::size_t b = 0; b < bundles_.size(); ++b) {
    for (const std::size_t block : bundles_[b]) bundle_of_block[block] = b;
  }
  // Blocks and groups are numbered as they first appear, in the rows as in the partial results.
  const std::vector<std::uint32_t> block_of_row = find_groups(blocks_.rows, blocks_.keys).all();
  const GroupedRows grouped = order_by_group(find_groups(blocks_.rows, blocks_.by));
  Builder values(DType::float64);
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    const std::size_t* rows = &grouped.rows[grouped.ranges[g].begin];
    const Table whole = blocks_.rows.take({rows, rows + (grouped.ranges[g].end - grouped.ranges[g].begin)});
    values.push_item(compute(whole, true).item(0));
    for (std::size_t b = groups_[g].begin; b < groups_[g].end; ++b) {
      const Table rest = whole.filter([&](std::size_t i) { return bundle_of_block[block_of_row[rows[i]]] != b; });
      values.push_item(compute(rest, false).item(0));
    }
  }
  return values.pin();
}

Array Jackknife::of_constant(const std::string& name) const {
  std::vector<std::size_t> rows;
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    rows.insert(rows.end(), 1 + groups_[g].end - groups_[g].begin, first_blocks_[g]);
  }
  return blocks_.partials.column(name).take(rows);
}

// Blocks are short, so the values with one left out are a correlated series, and their own `tau` widens the error.
// That covers the truth more often than blocks that are long enough to be independent, of which there are few.
Jackknife::Estimate Jackknife::estimate(const View<double>& samples, std::size_t group) const {
  const auto [begin, end] = groups_[group];
  const std::size_t whole = begin + group;
  std::vector<std::size_t> run_starts;
  for (std::size_t b = begin + 1; b < end; ++b) {
    if (starts_run_[b]) run_starts.push_back(b - begin);
  }
  Sample rests(samples.slice(whole + 1, whole + 1 + end - begin), std::move(run_starts));
  const auto count = static_cast<double>(end - begin);
  Estimate found{samples[whole], std::numeric_limits<double>::quiet_NaN(), INFINITY};
  if (end - begin < 2 || rests.count() != end - begin || rests.moments().has_failed()) return found;
  const double tau = are_blocks_ ? std::fmax(rests.tau(), 1) : 1;
  found.error = std::sqrt(rests.moments().variance(0) * (count - 1) * tau);
  if (are_blocks_ && rests.series().longest_run() > 1 && found.error != 0) found.worth = count / tau;
  return found;
}

}  // namespace datafs::detail

#include "datafs/query/detail/jackknife.hpp"

#include <algorithm>

#include "datafs/stats/detail/sample.hpp"

namespace datafs::detail {

Jackknife::Jackknife(const Units& units, const std::vector<bool>& is_empty, bool recomputes) : units_(units) {
  constexpr std::size_t many_rows = 1000000;
  const std::size_t most_recomputed = units.rows.rows() > many_rows ? 32 : 200;
  const std::vector<std::uint32_t> run_of_unit =
      find_groups(units.partials, units.are_blocks ? std::vector{units.run} : units.by).all();
  const auto run_of = [&](std::size_t unit) { return run_of_unit[unit]; };
  GroupedRows order = order_by_group(find_groups(units.partials, units.by));
  for (const RowRange range : order.ranges) {
    std::ranges::stable_sort(std::span(order.rows).subspan(range.begin, range.end - range.begin), {}, run_of);
    first_units_.push_back(order.rows[range.begin]);
    const std::size_t count = range.end - range.begin;
    const std::size_t bundles = recomputes ? std::min(count, most_recomputed) : count;
    const std::size_t first = bundles_.size();
    bool is_new_run = false;
    for (std::size_t b = 0; b < bundles; ++b) {
      std::vector<std::size_t> members;
      for (std::size_t i = range.begin + count * b / bundles; i < range.begin + count * (b + 1) / bundles; ++i) {
        is_new_run = is_new_run || i == range.begin || run_of(order.rows[i]) != run_of(order.rows[i - 1]);
        if (!is_empty[order.rows[i]]) members.push_back(order.rows[i]);
      }
      if (members.empty()) continue;
      bundles_.push_back(std::move(members));
      starts_run_.push_back(std::exchange(is_new_run, false));
    }
    groups_.push_back({first, bundles_.size()});
  }
}

// What is left is what comes before merged with what comes after, so nothing is subtracted.
Array Jackknife::of_moments(const std::vector<Moments>& of_units, const Reducer& reducer) const {
  const auto of_bundle = [&](std::size_t b) {
    Moments total;
    for (const std::size_t unit : bundles_[b]) total = merge(total, of_units[unit]);
    return total;
  };
  Builder values(DType::float64);
  const auto push = [&](const Moments& moments) { values.push(reducer.definition().from_moments(moments)); };
  for (const auto [begin, end] : groups_) {
    std::vector<Moments> from(end - begin + 1);
    for (std::size_t b = end; b-- > begin;) from[b - begin] = merge(of_bundle(b), from[b - begin + 1]);
    push(from.front());
    Moments before;
    for (std::size_t b = begin; b < end; ++b) {
      push(merge(before, from[b - begin + 1]));
      before = merge(before, of_bundle(b));
    }
  }
  return values.pin();
}

Array Jackknife::of_rows(const std::function<Array(const Table&, bool)>& compute) const {
  std::vector<std::size_t> bundle_of_unit(units_.partials.rows());
  for (std::size_t b = 0; b < bundles_.size(); ++b) {
    for (const std::size_t unit : bundles_[b]) bundle_of_unit[unit] = b;
  }
  // Units and groups are numbered as they first appear, in the rows as in the partial results.
  const std::vector<std::uint32_t> unit_of_row = find_groups(units_.rows, units_.keys).all();
  const GroupedRows grouped = order_by_group(find_groups(units_.rows, units_.by));
  Builder values(DType::float64);
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    const std::size_t* rows = &grouped.rows[grouped.ranges[g].begin];
    const Table whole = units_.rows.take({rows, rows + (grouped.ranges[g].end - grouped.ranges[g].begin)});
    values.push_item(compute(whole, true).item(0));
    for (std::size_t b = groups_[g].begin; b < groups_[g].end; ++b) {
      const Table rest = whole.filter([&](std::size_t i) { return bundle_of_unit[unit_of_row[rows[i]]] != b; });
      values.push_item(compute(rest, false).item(0));
    }
  }
  return values.pin();
}

Array Jackknife::of_constant(const std::string& name) const {
  std::vector<std::size_t> rows;
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    rows.insert(rows.end(), 1 + groups_[g].end - groups_[g].begin, first_units_[g]);
  }
  return units_.partials.column(name).take(rows);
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
  Sample left_out(samples.slice(whole + 1, whole + 1 + end - begin), std::move(run_starts));
  const auto count = static_cast<double>(end - begin);
  Estimate found{samples[whole], std::numeric_limits<double>::quiet_NaN(), INFINITY};
  if (end - begin < 2 || left_out.count() != end - begin) return found;
  const double tau = units_.are_blocks ? left_out.tau() : 1;
  found.error = std::sqrt(left_out.moments().variance(0) * (count - 1) * tau);
  if (units_.are_blocks && left_out.series().longest_run() > 1 && found.error != 0)
    found.worth = count / std::max(1.0, tau);
  return found;
}

}  // namespace datafs::detail

#include "datafs/query/detail/counter_rounds.hpp"

#include <fmt/ranges.h>

namespace datafs::detail {

CounterRounds::CounterRounds(const Table& rows, Names counters) : counters_(std::move(counters)) {
  if (rows.rows() == 0 || counters_.empty()) return;
  std::vector<View<double>> columns;
  for (const std::string& name : counters_) columns.push_back(rows.column<double>(name));
  const auto at = [&](std::size_t row) {
    std::vector<double> counts;
    counts.reserve(columns.size());
    for (const View<double>& column : columns) counts.push_back(column[row]);
    return counts;
  };
  const double* key = columns.back().data();
  for (std::size_t row = 1; row < rows.rows(); ++row) {
    if (key[row] < key[row - 1]) check(at(row - 1), at(row));
  }
  first_ = at(0);
  last_ = at(rows.rows() - 1);
}

void CounterRounds::go_on(const CounterRounds& next) {
  if (next.first_.empty()) return;
  if (!last_.empty()) check(last_, next.first_);
  *this = next;
}

// Where the outer counters go back too, another run begins.
void CounterRounds::check(std::span<const double> before, std::span<const double> after) const {
  const std::size_t outer = counters_.size() - 1;
  if (!(after.back() < before.back()) || !std::ranges::lexicographical_compare(before.first(outer), after.first(outer)))
    return;
  const std::string rounds = fmt::format("{}", fmt::join(std::span(counters_).first(outer), ","));
  fail(std::errc::invalid_argument,
       "'{0}' starts again in each {1}, so its groups would mix those; to keep them apart, say StatsQuery::by {1},{0}, "
       "and to average across them, add StatsQuery::over {1}",
       counters_.back(), rounds);
}

}  // namespace datafs::detail

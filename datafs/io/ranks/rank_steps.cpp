#include "datafs/io/ranks/rank_steps.hpp"

#include <cmath>

namespace datafs::detail {

RankSteps::RankSteps(std::span<const Pinned* const> counters, RowRange rows)
    : rows_(rows), width_(counters.size() + 1) {
  std::vector<View<double>> columns;
  for (const Pinned* counter : counters) {
    const bool has_rows = counter != nullptr && counter->outline().rows() > rows.begin;
    columns.emplace_back(has_rows ? some_rows_of(*counter, rows.begin, rows.end).astype(DType::float64) : Array());
  }
  numbers_.reserve((rows.end - rows.begin) * width_);
  std::vector<double> step(width_, -HUGE_VAL);
  step.front() = 0;
  for (std::size_t i = 0; i < rows.end - rows.begin; ++i) {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (i < columns[k].size() && !std::isnan(columns[k][i])) step[k + 1] = columns[k][i];
    }
    if (i != 0) {
      const Step before = at(rows.begin + i - 1);
      if (columns.empty() || is_before(step, before)) ++step.front();
      has_ties_ = has_ties_ || !is_before(before, step);
    }
    numbers_.insert(numbers_.end(), step.begin(), step.end());
  }
}

std::size_t RankSteps::end_of(Step step) const {
  std::size_t end = rows_.end;
  while (end > rows_.begin && is_before(step, at(end - 1))) --end;
  return end;
}

bool RankSteps::begins_as(const RankSteps& other, std::size_t count) const {
  return std::ranges::equal(Step(numbers_).first(count * width_), Step(other.numbers_).first(count * width_));
}

}  // namespace datafs::detail

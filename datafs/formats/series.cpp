#include "datafs/formats/series.hpp"

#include <algorithm>
#include <set>

#include "datafs/model/schema.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

std::vector<std::int64_t> sorted_steps(const ScalarPoints& points) {
  std::vector<std::int64_t> steps(points.size());
  std::ranges::transform(points, steps.begin(), &ScalarPoint::step);
  if (!std::ranges::is_sorted(steps)) std::ranges::sort(steps);
  return steps;
}

void sort_by_step(ScalarPoints& points) {
  if (!std::ranges::is_sorted(points, {}, &ScalarPoint::step)) std::ranges::stable_sort(points, {}, &ScalarPoint::step);
}

// Each step once, and evenly spaced: then nothing was abandoned, in whatever order the points came.
bool is_one_grid(const std::vector<std::int64_t>& sorted) {
  const auto gap_before = [&](std::size_t i) {
    return static_cast<std::uint64_t>(sorted[i]) - static_cast<std::uint64_t>(sorted[i - 1]);
  };
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (gap_before(i) == 0 || gap_before(i) != gap_before(1)) return false;
  }
  return true;
}

// As when each batch is logged under its epoch, or no step is given.
bool has_several_values_a_step(const ScalarPoints& points) {
  std::size_t steps = 0;
  std::size_t with_several = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (i != 0 && points[i].step == points[i - 1].step) continue;
    ++steps;
    if (i + 1 < points.size() && points[i + 1].step == points[i].step) ++with_several;
  }
  return 2 * with_several >= steps;
}

// A step has as many rows as the series that has most values at it.
std::vector<std::int64_t> steps_of_rows(const std::vector<ScalarSeries>& all, std::uint64_t file_bytes) {
  std::vector<std::int64_t> steps;
  for (const ScalarSeries& one : all) {
    std::ranges::set_union(std::exchange(steps, {}), sorted_steps(one.points), std::back_inserter(steps));
    if (steps.size() * all.size() >
        std::max<std::uint64_t>(limits::sparse_cells, limits::sparse_cells_per_byte * file_bytes))
      fail(Errc::too_large, "its {} series share so few steps that their table would be nearly all missing",
           all.size());
  }
  return steps;
}

}  // namespace

void Abandoned::settle(ScalarPoints& points) {
  if (is_one_grid(sorted_steps(points))) return sort_by_step(points);
  const bool keeps_repeats = has_several_values_a_step(points);
  ScalarPoints kept;
  for (const ScalarPoint& point : points) {
    const bool repeats = !kept.empty() && kept.back().step == point.step;
    if (repeats && !keeps_repeats && kept.back().value == point.value) continue;
    if (!repeats || !keeps_repeats) drop_from(point.step, kept);
    kept.push_back(point);
  }
  points = std::move(kept);
}

void Abandoned::drop_from(std::int64_t step, ScalarPoints& points) {
  for (; !points.empty() && points.back().step >= step; points.pop_back())
    lowest_step_ = count_++ == 0 ? step : std::min(lowest_step_, step);
}

std::optional<std::string> Abandoned::warning(const std::string& path) const {
  if (count_ == 0) return std::nullopt;
  return fmt::format("{}: the run goes back to step {}, so values that it had logged from there on are left out: {}",
                     path, lowest_step_, count_);
}

Pinned table_by_step(std::vector<ScalarSeries> all, std::uint64_t file_bytes) {
  const std::vector<std::int64_t> steps = steps_of_rows(all, file_bytes);
  std::vector<double> times(steps.size(), std::nan(""));
  std::vector<Pinned> columns = {Pinned::value("step", steps)};
  declare(columns.front(), Role::index);
  std::set<std::string> names = {"step", "wall_time"};
  for (ScalarSeries& one : all) {
    sort_by_step(one.points);
    std::vector<double> values(steps.size(), std::nan(""));
    std::size_t row = 0;
    for (const ScalarPoint& point : one.points) {
      while (steps[row] != point.step) ++row;
      if (is_nan(times[row]) || point.wall_time < times[row]) times[row] = point.wall_time;
      values[row++] = is_nan(point.value) ? failed_number<double> : point.value;
    }
    while (!names.insert(one.name).second) one.name.insert(0, "_");
    const bool is_float32 = std::ranges::all_of(one.points, &ScalarPoint::is_float32);
    columns.push_back(Pinned::value(
        one.name, is_float32 ? Array(std::vector<float>(values.begin(), values.end())) : Array(std::move(values))));
  }
  if (steps.empty() || std::ranges::any_of(times, [](double time) { return !is_nan(time); })) {
    columns.insert(columns.begin() + 1, Pinned::value("wall_time", std::move(times)))
        ->set_meta(Meta::Object{{"unit", "s"}, {"plot", false}});
  }
  return tree_of(std::move(columns));
}

}  // namespace datafs::detail

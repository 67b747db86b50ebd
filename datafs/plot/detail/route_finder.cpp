#include "datafs/plot/detail/route_finder.hpp"

namespace datafs::detail {
namespace {

// Of the line of one run whose x goes back.
constexpr std::size_t most_pieces = 256;

}  // namespace

std::optional<RouteFinder::Placed> RouteFinder::take(const Part& part, const std::vector<View<double>>& keys,
                                                     bool rises, const std::vector<TracedNumbers>& columns) {
  RunSoFar& run = run_of(part);
  follow(run, part, keys, rises);
  if (needed_ != pass_.route) return std::nullopt;
  if (may_interpolate()) compare_steps(run, part, keys.back(), rises, columns);
  if (steps_differ() && pass_.roles.outer.empty()) return std::nullopt;  // else x may yet start again
  return Placed{run.series, std::exchange(run.rows, run.rows + part.size)};
}

Route RouteFinder::needed() const {
  return needed_ == pass_.route && steps_differ() ? Route{.groups = true, .interpolates = true} : needed_;
}

RouteFinder::RunSoFar& RouteFinder::run_of(const Part& part) {
  const std::size_t number = run_numbers_.number(part.keys);
  if (number < runs_.size()) return runs_[number];
  const std::size_t known = series_.size();
  const std::size_t series = series_.number({part.keys.begin(), part.keys.begin() + std::ssize(pass_.roles.series)});
  if (series < known) needed_.groups = true;
  RunSoFar& run = runs_.emplace_back(RunSoFar{series});
  run.outer.resize(pass_.roles.outer.size());
  return run;
}

// Finds whether x starts again, and whether each row can be a point as it comes.
void RouteFinder::follow(RunSoFar& run, const Part& part, const std::vector<View<double>>& keys, bool rises) {
  if (keys.back().empty()) return;
  const bool shows_each_row = pass_.roles.along == Along::index && !pass_.roles.averages();
  const bool may_start_again = !pass_.route.counts_on && (shows_each_row || !pass_.roles.outer.empty());
  const bool minds_repeats = pass_.shows_err() && !pass_.route.repeats && !pass_.is_matched_by_row();
  const bool is_settled = pass_.route.groups && !may_start_again && !minds_repeats;
  const bool ends_tell_all = is_settled || (rises && !pass_.route.counts_on);
  const std::size_t stride = ends_tell_all ? std::max<std::size_t>(part.size - 1, 1) : 1;
  for (std::size_t i = 0; i < part.size; i += stride) {
    const std::size_t row = part.row(i);
    const double x = keys.back()[row];
    if (is_nan(x)) continue;
    auto outer = std::partial_ordering::equivalent;
    for (std::size_t k = 0; k < run.outer.size(); ++k) {
      if (std::is_eq(outer)) outer = keys[k][row] <=> run.outer[k];
      run.outer[k] = keys[k][row];
    }
    const double before = std::exchange(run.x, x);
    if (is_nan(before)) run.first_x = x;
    if (is_nan(before) || (x > before && !pass_.route.counts_on)) continue;
    // Without an outer counter that moves on, the run was resumed. Its own line shows every row, but a mean is by x.
    const bool is_next_round = std::is_gt(outer) && (x < before || x == run.first_x);
    const bool may_break =
        may_start_again && shows_each_row && pass_.selection.kind == PlotKind::line && !pass_.route.groups;
    if (may_break && x < before && !is_next_round && ++run.falls < most_pieces) continue;
    if (may_start_again && (is_next_round || (x < before && shows_each_row))) {
      needed_ = {.counts_on = true, .interpolates = pass_.route.interpolates};
      return;
    }
    const bool is_next_point = pass_.route.counts_on && (std::is_gt(outer) || (std::is_eq(outer) && x > before));
    if (is_next_point) continue;
    if (has_rounds_ && !pass_.roles.averages()) needed_.goes_back = true;
    if (pass_.roles.averages() || (x < before && !pass_.route.counts_on)) needed_.groups = true;
    if (needed_.groups && minds_repeats) needed_.repeats = true;
  }
}

bool RouteFinder::may_interpolate() const {
  const bool is_along_x = pass_.roles.along == Along::index || pass_.roles.along == Along::choice;
  const bool is_a_curve = pass_.selection.kind == PlotKind::line || pass_.selection.kind == PlotKind::errorbar;
  const bool averages_as_logged =
      pass_.route.groups && !pass_.route.interpolates && !pass_.route.counts_on && !pass_.rows.are_runs;
  return averages_as_logged && is_a_curve && is_along_x && pass_.can_show_coverage() && !pass_.roles.x_is_parameter;
}

// Each column has its own steps. An x that is not known to count the rows must rise throughout.
void RouteFinder::compare_steps(const RunSoFar& run, const Part& part, const View<double>& x, bool rises,
                                const std::vector<TracedNumbers>& columns) {
  x_goes_along_runs_ = x_goes_along_runs_ && !x.empty() && (pass_.roles.x_counts_rows || rises);
  if (run.rows != 0 || !x_goes_along_runs_) return;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    std::vector<double> steps;
    for (std::size_t i = 0; i < part.size && steps.size() < Alignment::most_steps; ++i) {
      if (!is_gap(columns[c].values[part.row(i)])) steps.push_back(x[part.row(i)]);
    }
    alignment_.add_run({std::to_string(run.series), pass_.selection.columns[c].values}, std::move(steps));
  }
}

}  // namespace datafs::detail

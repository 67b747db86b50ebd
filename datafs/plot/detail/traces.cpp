// Most lines are one run whose x rises, and each row is a point. So a pass begins by assuming that, and stops as soon
// as the rows show otherwise. The next one then assumes less.
#include "datafs/plot/detail/traces.hpp"

#include <bit>
#include <numeric>

#include "datafs/plot/detail/averager.hpp"
#include "datafs/plot/detail/rounds.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/trailing_gap.hpp"

namespace datafs::detail {
namespace {

// The columns that are added for averaging.
constexpr const char* series_key = "(series)";
constexpr const char* run_key = "(run)";
constexpr const char* row_key = "(row)";

struct Route {
  /// Whether the rows are grouped before they are drawn.
  bool groups = false;
  /// Whether x starts again within a run, so that it is counted on.
  bool counts_on = false;
  /// Whether the counters go back too, as in a resumed run, so that points are placed by their numbers.
  bool goes_back = false;
  /// Whether there are too many groups to hold.
  bool sorts = false;
  friend bool operator==(const Route&, const Route&) = default;
};

// One column of one series.
class Line {
 public:
  Line(const TracedColumn& column, const Axis& x, const PlotOptions& options, bool has_spread)
      : joins_(column.mark == Mark::line) {
    const Axis y = overruled(column.hints.axis, column.hints.right ? options.right_axis : options.y_axis);
    const Mark mark = joins_ && options.best != Best::none ? Mark::points : column.mark;
    const std::size_t resolution = mark == Mark::line || mark == Mark::points ? options.resolution : 0;
    if (joins_ && options.smooth != 0 && options.smooth != 1) {
      smoother_ = std::make_unique<Smoother>(options.smooth);
      curves_.emplace_back(Curve{.role = CurveRole::unsmoothed}, x, y, resolution, false);
    }
    curves_.emplace_back(Curve{.mark = mark}, x, y, resolution, has_spread);
  }

  // Some loggers write the values of one step on several rows, so a gap counts only once x has moved on.
  void add(const Dot& dot) {
    if (has_gap_ && dot.x != x_) put({x_, NAN});
    has_gap_ = is_nan(dot.y) && (has_gap_ || dot.x != x_);
    x_ = dot.x;
    if (!is_nan(dot.y)) put(dot);
  }

  void trim(std::size_t lines) {
    for (Thinner& curve : curves_) curve.trim(lines * curves_.size());
  }

  bool is_coarse() const { return curves_.front().is_coarse(); }

  // A column that has a value only now and then, such as a validation loss, is a line without gaps.
  std::vector<Curve> finish(std::size_t lines) {
    if (has_gap_) put({x_, NAN});
    if (smoother_) smoother_->finish(curves_.back());
    const bool is_sparse = joins_ && 2 * (alone_ + (streak_ == 1 ? 1 : 0)) > present_;
    std::vector<Curve> all;
    for (Thinner& thinner : curves_) {
      Curve& curve = all.emplace_back(thinner.finish(lines * curves_.size()));
      std::vector<std::size_t> present;
      for (std::size_t i = 0; is_sparse && i < curve.y.size(); ++i) {
        if (!is_nan(curve.y[i])) present.push_back(i);
      }
      if (is_sparse) keep_points(curve, present);
    }
    return all;
  }

 private:
  void put(const Dot& dot) {
    const bool is_there = !is_nan(dot.y);
    if (!is_there && streak_ == 1) ++alone_;
    streak_ = is_there ? streak_ + 1 : 0;
    present_ += is_there ? 1 : 0;
    curves_.front().add(dot);
    if (smoother_) smoother_->add(dot, curves_.back());
  }

  bool joins_;
  double x_ = NAN;
  bool has_gap_ = false;
  std::vector<Thinner> curves_;
  std::unique_ptr<Smoother> smoother_;
  std::size_t present_ = 0, alone_ = 0, streak_ = 0;
};

// The numbers of one column in a batch. The last two may be empty.
struct Numbers {
  View<double> values, spread, count;
};

struct Batch {
  Table table;
  /// By series, and within each by run.
  std::vector<Part> parts;
  /// Empty unless x is a column of numbers.
  View<double> x;
  std::vector<View<double>> outer;
  std::vector<Numbers> columns;
  std::vector<bool> has_gaps;
};

// What is known of a run so far.
struct RunSoFar {
  struct Ending {
    TrailingGap gap;
    double from = 0;
  };

  std::size_t series = 0;
  std::size_t rows = 0;
  /// Of its first and latest row.
  double first_x = NAN, x = NAN;
  std::vector<double> outer;
  std::vector<Ending> endings;  // of each column
};

Mark mark_of(PlotKind kind, const Plotted& column) {
  if (kind == PlotKind::errorbar) return Mark::points;
  if (kind == PlotKind::line || column.hints.right) return Mark::line;
  return kind == PlotKind::stacked ? Mark::stacked_bars : Mark::bars;
}

// Puts the rows of a part in order of some columns, the first of which counts most, and drops those that lack the last.
void sort_part(Part& part, const std::vector<View<double>>& keys) {
  std::vector<std::size_t> rows;
  rows.reserve(part.size);
  for (std::size_t i = 0; i < part.size; ++i) {
    if (!is_nan(keys.back()[part.row(i)])) rows.push_back(part.row(i));
  }
  const auto is_before = [&](std::size_t a, std::size_t b) {
    for (const View<double>& key : keys) {
      if (key[a] < key[b] || key[b] < key[a]) return key[a] < key[b];
      if (is_nan(key[a]) != is_nan(key[b])) return is_nan(key[b]);
    }
    return false;
  };
  if (!std::ranges::is_sorted(rows, is_before)) std::ranges::stable_sort(rows, is_before);
  part.size = rows.size();
  part.rows = std::move(rows);
}

// In each part, it begins with that part's number and goes up by `step`.
Array column_of_parts(const Batch& batch, const std::vector<std::size_t>& firsts, std::size_t step) {
  if (batch.parts.size() == 1 && step == 0) return static_cast<std::int64_t>(firsts.front());
  std::vector<std::int64_t> numbers(batch.table.rows());
  for (std::size_t p = 0; p < firsts.size(); ++p) {
    for (std::size_t i = 0; i < batch.parts[p].size; ++i)
      numbers[batch.parts[p].row(i)] = static_cast<std::int64_t>(firsts[p] + i * step);
  }
  return numbers;
}

// One pass over the rows.
class Tracer {
 public:
  Tracer(const PlotRows& rows, const Selection& selection, const PlotOptions& options, Route route)
      : rows_(rows),
        selection_(selection),
        roles_(selection.roles),
        options_(options),
        route_(route),
        needed_(route),
        traces_{selection.kind, selection.x_axis} {
    for (const Plotted& column : selection.columns)
      traces_.columns.push_back({column, mark_of(selection.kind, column)});
    if (route.counts_on) traces_.x_axis = {.label = traces_.x_axis.label + ", counted on"};
    if (route.counts_on && !route.goes_back && !roles_.outer.empty()) rounds_ = Rounds::of(rows, roles_);
    if (route.groups) averager_.emplace(plan_of_averages());
  }

  /// Returns the route that the rows need. If that is the one that it took, it has read them all.
  Route read() {
    Names columns = union_of(union_of(union_of(roles_.series, roles_.runs), roles_.outer), {roles_.x});
    for (const Plotted& column : selection_.columns)
      columns = union_of(std::move(columns), {column.values, column.spread, column.count});
    rows_.scan(columns, [this](const Table& table) -> PlotRows::InOrder {
      return [this, batch = std::make_shared<Batch>(prepare(table))] { return take(*batch); };
    });
    return needed_;
  }

  Traces finish() {
    if (averager_) averager_->finish([this](const Table& groups) { draw_groups(groups); });
    add_lines(series_.size());
    traces_.jumps = averager_ && selection_.kind == PlotKind::line && !is_placed_by_row() && runs_take_turns();
    for (const RunSoFar& run : runs_) note_endings(run);
    traces_.series = series_of(series_, rows_.head, selection_, options_);
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      TracedColumn& column = traces_.columns[i % traces_.columns.size()];
      for (const double y : column.curves.emplace_back(lines_[i].finish(lines_.size())).front().y) column.extent.add(y);
      traces_.is_coarse = traces_.is_coarse || lines_[i].is_coarse();
    }
    return std::move(traces_);
  }

 private:
  bool is_matched_by_row() const { return roles_.along == Along::rows || roles_.along == Along::guess; }
  bool is_placed_by_row() const { return roles_.along == Along::rows || route_.counts_on; }

  Averager::Plan plan_of_averages() const {
    Averager::Plan plan{.keys = {series_key}, .run = run_key, .sorts = route_.sorts};
    if (route_.counts_on) plan.keys = union_of(plan.keys, roles_.outer);
    plan.keys.push_back(is_matched_by_row() ? row_key : roles_.x);
    if (options_.band != Band::none) plan.band = band_name(options_.band);
    if (roles_.along == Along::guess) plan.passed_on = {roles_.x};
    for (const Plotted& column : selection_.columns) {
      plan.values.push_back(column.values);
      plan.passed_on = union_of(std::move(plan.passed_on), {column.spread, column.count});
    }
    return plan;
  }

  Batch prepare(const Table& table) const {
    Batch batch{table, parts_of(table, union_of(roles_.series, roles_.runs))};
    if (!roles_.x.empty() && (!selection_.has_categories || is_plottable(source_of(table, roles_.x))))
      batch.x = table.column<double>(roles_.x);
    for (const std::string& name : roles_.outer) batch.outer.push_back(table.column<double>(name));
    for (const Plotted& column : selection_.columns) {
      const Numbers& numbers = batch.columns.emplace_back(Numbers{table.column<double>(column.values),
                                                                  numbers_if_named(table, column.spread),
                                                                  numbers_if_named(table, column.count)});
      batch.has_gaps.push_back(std::ranges::any_of(numbers.values, [](double y) { return is_nan(y); }));
    }
    return batch;
  }

  bool take(const Batch& batch) {
    // Of each part: its series, its run, and how many rows of that came before.
    std::array<std::vector<std::size_t>, 3> numbers;
    for (const Part& part : batch.parts) {
      RunSoFar& run = run_of(part);
      follow(run, part, batch);
      if (needed_ != route_) return false;
      look_for_gaps(run, part, batch);
      if (!averager_) draw(run.series, part, batch.outer, batch.x, batch.columns);
      numbers[0].push_back(run.series);
      numbers[1].push_back(static_cast<std::size_t>(&run - runs_.data()));
      numbers[2].push_back(std::exchange(run.rows, run.rows + part.size));
    }
    if (!averager_ || batch.parts.empty()) return true;
    Table table = batch.table.with_column(series_key, column_of_parts(batch, numbers[0], 0))
                      .with_column(run_key, column_of_parts(batch, numbers[1], 0));
    if (is_matched_by_row()) table = table.with_column(row_key, column_of_parts(batch, numbers[2], 1));
    averager_->add(table);
    // Bars and `drawn_table` need every group anyway.
    needed_.sorts = route_.sorts || (averager_->is_full() && options_.resolution != 0 && !selection_.has_categories);
    return needed_ == route_;
  }

  RunSoFar& run_of(const Part& part) {
    const std::size_t number = run_numbers_.number(part.keys);
    if (number < runs_.size()) return runs_[number];
    const std::size_t known = series_.size();
    const std::size_t series = series_.number({part.keys.begin(), part.keys.begin() + std::ssize(roles_.series)});
    if (series < known) needed_.groups = true;
    RunSoFar& run = runs_.emplace_back(RunSoFar{series});
    run.outer.resize(roles_.outer.size());
    run.endings.resize(selection_.columns.size());
    return run;
  }

  // Finds whether x starts again, and whether each row can be a point as it comes.
  void follow(RunSoFar& run, const Part& part, const Batch& batch) {
    if (batch.x.empty()) return;
    const bool may_start_again =
        roles_.along == Along::index && !route_.counts_on && (!roles_.pools || !roles_.outer.empty());
    const std::size_t stride = route_.groups && !may_start_again ? std::max<std::size_t>(part.size - 1, 1) : 1;
    for (std::size_t i = 0; i < part.size; i += stride) {
      const std::size_t row = part.row(i);
      const double x = batch.x[row];
      if (is_nan(x)) continue;
      auto outer = std::partial_ordering::equivalent;
      for (std::size_t k = 0; k < run.outer.size(); ++k) {
        if (std::is_eq(outer)) outer = batch.outer[k][row] <=> run.outer[k];
        run.outer[k] = batch.outer[k][row];
      }
      const double before = std::exchange(run.x, x);
      if (is_nan(before)) run.first_x = x;
      if (is_nan(before) || (x > before && !route_.counts_on)) continue;
      // Without an outer counter that moves on, the run was resumed. Its own line shows every row, but a mean is by x.
      const bool is_next_round = std::is_gt(outer) && (x < before || x == run.first_x);
      if (may_start_again && (is_next_round || (x < before && !roles_.pools))) {
        needed_ = {.counts_on = true};
        return;
      }
      const bool is_next_point = route_.counts_on && (std::is_gt(outer) || (std::is_eq(outer) && x > before));
      if (!is_next_point && rounds_ && !roles_.averages()) needed_.goes_back = true;
      if (!is_next_point && (roles_.averages() || (x < before && !route_.counts_on))) needed_.groups = true;
    }
  }

  void look_for_gaps(RunSoFar& run, const Part& part, const Batch& batch) {
    for (std::size_t c = 0; selection_.kind == PlotKind::line && c < run.endings.size(); ++c) {
      auto& [gap, from] = run.endings[c];
      // Where there are no gaps, two values say as much as all.
      for (std::size_t i = 0; i < (batch.has_gaps[c] ? part.size : std::min<std::size_t>(part.size, 2)); ++i) {
        const std::size_t row = part.row(i);
        if (!batch.x.empty() && is_nan(batch.x[row])) continue;
        gap.add(is_nan(batch.columns[c].values[row]));
        if (gap.length() != 1) continue;
        from = is_placed_by_row() || batch.x.empty() ? static_cast<double>(run.rows + i) : batch.x[row];
        if (rounds_) from = rounds_->place(batch.outer, batch.x, row);
      }
    }
  }

  void note_endings(const RunSoFar& run) {
    for (std::size_t c = 0; c < run.endings.size(); ++c) {
      std::optional<double>& least = traces_.columns[c].ends_in_nan;
      if (run.endings[c].gap.is_an_ending()) least = std::min(least.value_or(HUGE_VAL), run.endings[c].from);
    }
  }

  void draw(std::size_t series, const Part& part, std::span<const View<double>> outer, const View<double>& x,
            const std::vector<Numbers>& columns) {
    add_lines(series + 1);
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const auto& [values, spread, count] = columns[c];
      const bool lacks_count = selection_.columns[c].has_own_error && traces_.columns[c].most_rows <= 1;
      Line& line = lines_[series * columns.size() + c];
      for (std::size_t i = 0; i < part.size; ++i) {
        const std::size_t row = part.row(i);
        if (!x.empty() && is_nan(x[row])) continue;
        Dot dot{is_placed_by_row() ? static_cast<double>(points_[series] + i) : x[row], values[row]};
        if (rounds_) dot.x = rounds_->place(outer, x, row);
        if (is_nan(dot.x)) continue;
        if (!spread.empty()) dot.spread = spread[row];
        if (!lacks_count) dot.count = count.empty() ? 1 : count[row];
        line.add(dot);
        if ((i + 1) % batch_rows == 0) line.trim(series_.size() * columns.size());
      }
      line.trim(series_.size() * columns.size());
    }
    points_[series] += part.size;
  }

  // The lines share their memory, so the earlier ones give some up as others come.
  void add_lines(std::size_t series) {
    const std::size_t known = lines_.size();
    points_.resize(series_.size());
    while (lines_.size() < series * traces_.columns.size()) {
      const TracedColumn& column = traces_.columns[lines_.size() % traces_.columns.size()];
      const bool has_spread =
          options_.band != Band::none && (column.most_rows > 1 || route_.sorts || !column.spread.empty());
      lines_.emplace_back(column, overruled(traces_.x_axis, options_.x_axis), options_, has_spread);
    }
    for (std::size_t i = 0; std::bit_ceil(known) != std::bit_ceil(lines_.size()) && i < known; ++i)
      lines_[i].trim(lines_.size());
  }

  // A guess must not decide which rows are averaged, so it has to agree with their numbers.
  std::string x_of_groups(const Table& groups) const {
    if (roles_.along != Along::guess) return is_matched_by_row() ? row_key : roles_.x;
    if (groups.column(roles_.x + "/min") != groups.column(roles_.x + "/max")) {
      fail(std::errc::invalid_argument,
           "the runs differ in '{}' row by row, and nothing says that it is their index; PlotOptions::x names the "
           "column along which to average",
           roles_.x);
    }
    return roles_.x + "/min";
  }

  // Where no rows were averaged, a column keeps its own errors.
  Numbers numbers_of_groups(const Table& groups, TracedColumn& column) const {
    const auto statistic = [&](const std::string& name, const char* reducer) {
      return numbers_if_named(groups, name.empty() ? "" : name + '/' + reducer);
    };
    const View<double> count = statistic(column.values, "count");
    column.most_rows = std::max(column.most_rows, std::ranges::max(count));
    if (column.most_rows <= 1)
      return {statistic(column.values, "mean"), statistic(column.spread, "max"), statistic(column.count, "max")};
    return {statistic(column.values, "mean"),
            statistic(options_.band == Band::none ? "" : column.values, band_name(options_.band)), count};
  }

  void draw_groups(const Table& groups) {
    const std::string x = x_of_groups(groups);
    std::vector<View<double>> order;
    for (const std::string& name : route_.counts_on ? roles_.outer : Names())
      order.push_back(groups.column<double>(name));
    Numbering categories;
    order.push_back(selection_.has_categories && !route_.counts_on ? places_of(groups, x, categories)
                                                                   : groups.column<double>(x));
    std::vector<Numbers> columns;
    for (TracedColumn& column : traces_.columns) columns.push_back(numbers_of_groups(groups, column));
    const View<std::int64_t> series = groups.column<std::int64_t>(series_key);
    for (Part& part : parts_of(groups, {series_key})) {
      const auto number = static_cast<std::size_t>(series[part.row(0)]);
      sort_part(part, order);
      draw(number, part, std::span(order).first(order.size() - 1), order.back(), columns);
    }
    traces_.x_axis.categories = categories.texts(0, is_source_name(x));
    for (std::size_t c = 0; c < columns.size(); ++c) traces_.columns[c].is_too_short = averager_->has_warned(c);
  }

  // Whether the runs of a series lie over each other, and yet most points are of one run alone.
  bool runs_take_turns() const {
    struct OfSeries {
      Extent x;
      double lengths = 0;
      std::size_t most_rows = 0;
    };
    std::map<std::size_t, OfSeries> all;
    std::size_t rows = 0;
    for (const RunSoFar& run : runs_) {
      OfSeries& series = all[run.series];
      series.x.add(run.first_x);
      series.x.add(run.x);
      series.lengths += std::abs(run.x - run.first_x);
      series.most_rows = std::max(series.most_rows, run.rows);
      rows += run.rows;
    }
    std::size_t if_shared = 0;
    bool overlap = false;
    for (const auto& [number, series] : all) {
      if_shared += series.most_rows;
      overlap = overlap || series.lengths > 1.2 * (series.x.high - series.x.low);
    }
    const std::size_t points = std::accumulate(points_.begin(), points_.end(), std::size_t{0});
    return overlap && 3 * points > 2 * rows && 5 * points > 6 * if_shared;
  }

  const PlotRows& rows_;
  const Selection& selection_;
  const Roles& roles_;
  const PlotOptions& options_;
  const Route route_;
  Route needed_;
  Traces traces_;
  Numbering series_, run_numbers_;
  std::vector<RunSoFar> runs_;
  std::vector<Line> lines_;          // of each column, for each series in turn
  std::vector<std::size_t> points_;  // of each series, so far
  std::optional<Rounds> rounds_;
  std::optional<Averager> averager_;
};

}  // namespace

Traces trace(const PlotRows& rows, const Selection& selection, const PlotOptions& options) {
  for (Route route{.groups = selection.has_categories};;) {
    Tracer tracer(rows, selection, options, route);
    const Route needed = tracer.read();
    if (needed == route) return tracer.finish();
    route = needed;
  }
}

}  // namespace datafs::detail

// Most lines are one run whose x rises, and each row is a point. So a pass begins by assuming that, and stops as soon
// as the rows show otherwise. The next one then assumes less.
#include "datafs/plot/detail/traces.hpp"

#include <bit>

#include "datafs/plot/detail/averager.hpp"
#include "datafs/plot/detail/common_steps.hpp"
#include "datafs/plot/detail/line.hpp"
#include "datafs/plot/detail/rounds.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/frames.hpp"
#include "datafs/table/detail/interpolation.hpp"

namespace datafs::detail {
namespace {

// The columns that are added for averaging.
constexpr const char* series_key = "(series)";
constexpr const char* row_key = "(row)";

// Of the line of one run whose x goes back.
constexpr std::size_t most_pieces = 256;

struct Route {
  /// Whether the rows are grouped before they are drawn.
  bool groups = false;
  /// Whether x starts again within a run, so that it is counted on.
  bool counts_on = false;
  /// Whether the counters go back too, as in a resumed run, so that points are placed by their numbers.
  bool goes_back = false;
  /// Whether a run gives several rows to one point, so that `err` is more than `sem`.
  bool repeats = false;
  /// Whether there are too many groups to hold.
  bool sorts = false;
  /// Whether the steps of the runs differ, so that they are interpolated.
  bool interpolates = false;
  friend bool operator==(const Route&, const Route&) = default;
};

// The numbers of one column in a batch. The last two may be empty.
struct Numbers {
  View<double> values, spread, count;
};

struct Batch {
  PlotBatch rows;
  /// By series, and within each by run.
  std::vector<Part> parts;
  /// The outer counters and then x, which is empty unless it is a column of numbers.
  std::vector<View<double>> keys;
  /// Whether x rises throughout each part.
  std::vector<bool> rises;
  std::vector<Numbers> columns;
  std::vector<RunSurvey::Stretch> surveyed;
};

// What is known of a run so far.
struct RunSoFar {
  std::size_t series = 0;
  std::size_t rows = 0;
  /// How often x has gone back.
  std::size_t falls = 0;
  /// Of its first and latest row.
  double first_x = NAN, x = NAN;
  std::vector<double> outer;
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
  const auto is_before = [&](std::size_t a, std::size_t b) { return comes_before(keys, a, b); };
  if (!std::ranges::is_sorted(rows, is_before)) std::ranges::stable_sort(rows, is_before);
  part.size = rows.size();
  part.rows = std::move(rows);
}

// Whether each series comes in order of the keys, and has them all.
bool is_each_series_in_order(const Table& groups, const Names& keys) {
  std::vector<Place> latest;
  for (std::size_t begin = 0; begin < groups.rows(); begin += batch_rows) {
    const Table slice = groups.slice(begin, begin + batch_rows);
    const View<std::int64_t> series = slice.column<std::int64_t>(series_key);
    latest.resize(std::max(latest.size(), static_cast<std::size_t>(std::ranges::max(series)) + 1),
                  Place(keys.size(), -HUGE_VAL));
    std::vector<View<double>> columns;
    for (const std::string& key : keys) columns.push_back(slice.column<double>(key));
    for (std::size_t row = 0; row < series.size(); ++row) {
      Place& before = latest[static_cast<std::size_t>(series[row])];
      bool has_risen = false;
      for (std::size_t k = 0; k < keys.size(); ++k) {
        const double key = columns[k][row];
        if (is_nan(key) || (!has_risen && key < before[k])) return false;
        has_risen = has_risen || key > before[k];
        before[k] = key;
      }
    }
  }
  return true;
}

// One pass over the rows.
class Tracer {
 public:
  /// `as_logged` is the survey of the rows before they were interpolated, if they were.
  Tracer(const PlotRows& rows, const Selection& selection, const PlotOptions& options, Route route,
         const RunSurvey* as_logged = nullptr)
      : rows_(rows),
        as_logged_(as_logged),
        selection_(selection),
        roles_(selection.roles),
        options_(options),
        route_(route),
        needed_(route),
        traces_{.kind = selection.kind, .x_axis = selection.x_axis, .how = rows.how, .noun = rows.noun()},
        survey_(plan_of_survey()) {
    for (const Plotted& column : selection.columns)
      traces_.columns.push_back({column, mark_of(selection.kind, column)});
    if (route.counts_on) traces_.x_axis = {.label = traces_.x_axis.label + ", counted on"};
    if (route.counts_on && !route.goes_back && !roles_.outer.empty()) rounds_ = Rounds::of(rows, roles_);
    if (route.groups) averager_.emplace(plan_of_averages());
    if (rows.survey) find_coverages();
  }

  /// Returns the route that the rows need. If that is the one that it took, it has read them all.
  Route read() {
    PlotRows::Wanted wanted{union_of(survey_.needed(), {roles_.x}), averager_ && averager_->tells_runs_apart(),
                            route_.groups};
    if (averager_) wanted.columns = union_of(wanted.columns, {weight()});
    for (const Plotted& column : selection_.columns)
      wanted.columns = union_of(std::move(wanted.columns), {column.spread, column.count});
    for (const Plotted& column : selection_.columns) {
      if (averager_ || is_of_frames(rows_.head, column.values))
        wanted.counted = union_of(wanted.counted, {column.values});
    }
    wanted.groups = union_of(roles_.series, {roles_.x});
    rows_.scan(wanted, [this](const PlotBatch& rows) -> PlotRows::InOrder {
      return [this, batch = std::make_shared<Batch>(prepare(rows))] { return take(*batch); };
    });
    if (needed_ == route_ && steps_differ()) return {.groups = true, .interpolates = true};
    return needed_;
  }

  RunSurvey survey_alone() const { return RunSurvey::of(rows_, plan_of_survey()); }

  Traces finish() {
    if (averager_ && !rows_.survey) find_coverages();
    if (averager_) averager_->finish([this](const Table& groups) { draw_groups(groups); });
    add_lines(series_.size());
    traces_.series = series_of(series_, rows_, selection_, options_);
    traces_.failures = survey().note_on_failures(roles_.x);
    for (TracedColumn& column : traces_.columns) column.failures = note_on_failures(column);
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      const std::size_t series = i / traces_.columns.size(), c = i % traces_.columns.size();
      TracedColumn& column = traces_.columns[c];
      for (const Curve& curve : column.curves.emplace_back(lines_[i].finish(lines_.size()))) {
        for (const double y : curve.y) column.extent.add(y);
      }
      if (lines_[i].has_partial_points()) column.coverages.emplace(series, *coverage_of(series, c));
      traces_.is_coarse = traces_.is_coarse || lines_[i].is_coarse();
    }
    for (TracedColumn& column : traces_.columns) mark_stops(column);
    return std::move(traces_);
  }

 private:
  const RunSurvey& survey() const { return as_logged_ != nullptr ? *as_logged_ : survey_; }
  bool is_matched_by_row() const { return roles_.along == Along::rows || roles_.along == Along::guess; }
  bool is_placed_by_row() const { return roles_.along == Along::rows || route_.counts_on; }
  bool shows_err() const { return options_.band == Band::automatic || options_.band == Band::err; }
  std::string weight() const { return rows_.is_weight_asked_for || !roles_.x_is_step ? rows_.weight : ""; }
  bool x_is_numbers() const { return !roles_.x.empty() && is_plottable(source_of(rows_.head, roles_.x)); }
  // A setting may well have more runs at some of its values.
  bool can_show_coverage() const {
    const bool is_along_a_setting = selection_.kind != PlotKind::line || roles_.x_is_parameter || rows_.are_runs;
    return !selection_.has_categories && (roles_.x_counts_rows || !is_along_a_setting);
  }

  RunSurvey::Plan plan_of_survey() const {
    RunSurvey::Plan plan{.series = roles_.series,
                         .runs = roles_.runs,
                         .counters = selection_.counters,
                         .has_spans = route_.groups && can_show_coverage(),
                         .along = union_of(route_.counts_on ? roles_.outer : Names(), {roles_.x}),
                         .x_counts_rows = roles_.x_counts_rows,
                         .states = rows_.states};
    for (const Plotted& column : selection_.columns) plan.columns.push_back(column.values);
    if (x_is_numbers()) plan.columns.push_back(roles_.x);
    return plan;
  }

  // Where each run gives one row to a point, `err` is `sem`, which is far cheaper.
  const char* reducer_of_band() const {
    const bool may_repeat = route_.repeats || roles_.has_parts || (!roles_.x.empty() && !x_is_numbers());
    return band_name(shows_err() && !may_repeat && weight().empty() ? Band::sem : options_.band);
  }

  Averager::Plan plan_of_averages() const {
    Averager::Plan plan{.keys = {series_key}, .weight = weight(), .sorts = route_.sorts, .has_parts = roles_.has_parts};
    if (route_.counts_on) plan.keys = union_of(plan.keys, roles_.outer);
    plan.keys.push_back(is_matched_by_row() ? row_key : roles_.x);
    if (options_.band != Band::none) plan.band = reducer_of_band();
    if (roles_.along == Along::guess) plan.passed_on = {roles_.x};
    for (const Plotted& column : selection_.columns) {
      plan.values.push_back(column.values);
      plan.passed_on = union_of(std::move(plan.passed_on), {column.spread, column.count});
    }
    return plan;
  }

  Batch prepare(const PlotBatch& rows) const {
    const Table& table = rows.table;
    Batch batch{rows, parts_of(table, union_of(roles_.series, roles_.runs))};
    if (batch.parts.empty()) return batch;
    for (const std::string& name : roles_.outer) batch.keys.push_back(table.column<double>(name));
    const bool has_x = !roles_.x.empty() && (!selection_.has_categories || is_plottable(source_of(table, roles_.x)));
    const View<double>& x = batch.keys.emplace_back(has_x ? table.column<double>(roles_.x) : View<double>());
    for (const Part& part : batch.parts) batch.rises.push_back(has_x && rises_throughout(part, x));
    for (const Plotted& column : selection_.columns) {
      batch.columns.push_back({table.column<double>(column.values), numbers_if_named(table, column.spread),
                               numbers_if_named(table, column.count)});
    }
    batch.surveyed = survey_.prepare(table, batch.parts);
    return batch;
  }

  bool take(const Batch& batch) {
    starts_path_ = starts_path_ || batch.rows.starts_path;
    // Of each part: its series, and how many rows of its run came before.
    std::vector<std::size_t> series, rows_before;
    for (std::size_t p = 0; p < batch.parts.size(); ++p) {
      const Part& part = batch.parts[p];
      RunSoFar& run = run_of(part);
      follow(run, part, batch.keys, batch.rises[p]);
      if (needed_ != route_) return false;
      if (may_interpolate()) compare_steps(run, batch, p);
      if (steps_differ() && roles_.outer.empty()) return false;  // else x may yet start again
      if (!averager_) draw(run.series, part, batch.keys, batch.columns);
      series.push_back(run.series);
      rows_before.push_back(std::exchange(run.rows, run.rows + part.size));
    }
    survey_.add(batch.surveyed);
    if (!averager_ || batch.parts.empty()) return true;
    Table table = batch.rows.table.with_column(series_key, column_of_parts(batch.parts, series, 0));
    if (is_matched_by_row()) table = table.with_column(row_key, column_of_parts(batch.parts, rows_before, 1));
    averager_->add({table, std::exchange(starts_path_, false), batch.rows.runs});
    // Bars and `drawn_table` need every group anyway.
    needed_.sorts = route_.sorts || (averager_->is_full() && options_.resolution != 0 && !selection_.has_categories);
    return needed_ == route_;
  }

  bool may_interpolate() const {
    const bool is_along_x = roles_.along == Along::index || roles_.along == Along::choice;
    const bool is_a_curve = selection_.kind == PlotKind::line || selection_.kind == PlotKind::errorbar;
    const bool averages_as_logged = route_.groups && !route_.interpolates && !route_.counts_on && !rows_.are_runs;
    return averages_as_logged && is_a_curve && is_along_x && can_show_coverage() && !roles_.x_is_parameter;
  }
  bool steps_differ() const { return alignment_.steps_differ() && x_goes_along_runs_; }

  // Each column has its own steps. An x that is not known to count the rows must rise throughout.
  void compare_steps(const RunSoFar& run, const Batch& batch, std::size_t p) {
    const Part& part = batch.parts[p];
    const View<double>& x = batch.keys.back();
    x_goes_along_runs_ = x_goes_along_runs_ && !x.empty() && (roles_.x_counts_rows || batch.rises[p]);
    if (run.rows != 0 || !x_goes_along_runs_) return;
    for (std::size_t c = 0; c < batch.columns.size(); ++c) {
      std::vector<double> steps;
      for (std::size_t i = 0; i < part.size && steps.size() < Alignment::most_steps; ++i) {
        if (!is_gap(batch.columns[c].values[part.row(i)])) steps.push_back(x[part.row(i)]);
      }
      alignment_.add_run({std::to_string(run.series), selection_.columns[c].values}, std::move(steps));
    }
  }

  RunSoFar& run_of(const Part& part) {
    const std::size_t number = run_numbers_.number(part.keys);
    if (number < runs_.size()) return runs_[number];
    const std::size_t known = series_.size();
    const std::size_t series = series_.number({part.keys.begin(), part.keys.begin() + std::ssize(roles_.series)});
    if (series < known) needed_.groups = true;
    RunSoFar& run = runs_.emplace_back(RunSoFar{series});
    run.outer.resize(roles_.outer.size());
    return run;
  }

  // Finds whether x starts again, and whether each row can be a point as it comes.
  void follow(RunSoFar& run, const Part& part, const std::vector<View<double>>& keys, bool rises) {
    if (keys.back().empty()) return;
    const bool shows_each_row = roles_.along == Along::index && !roles_.averages();
    const bool may_start_again = !route_.counts_on && (shows_each_row || !roles_.outer.empty());
    const bool minds_repeats = shows_err() && !route_.repeats && !is_matched_by_row();
    const bool is_settled = route_.groups && !may_start_again && !minds_repeats;
    const bool ends_tell_all = is_settled || (rises && !route_.counts_on);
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
      if (is_nan(before) || (x > before && !route_.counts_on)) continue;
      // Without an outer counter that moves on, the run was resumed. Its own line shows every row, but a mean is by x.
      const bool is_next_round = std::is_gt(outer) && (x < before || x == run.first_x);
      const bool may_break = may_start_again && shows_each_row && selection_.kind == PlotKind::line && !route_.groups;
      if (may_break && x < before && !is_next_round && ++run.falls < most_pieces) continue;
      if (may_start_again && (is_next_round || (x < before && shows_each_row))) {
        needed_ = {.counts_on = true, .interpolates = route_.interpolates};
        return;
      }
      const bool is_next_point = route_.counts_on && (std::is_gt(outer) || (std::is_eq(outer) && x > before));
      if (is_next_point) continue;
      if (rounds_ && !roles_.averages()) needed_.goes_back = true;
      if (roles_.averages() || (x < before && !route_.counts_on)) needed_.groups = true;
      if (needed_.groups && minds_repeats) needed_.repeats = true;
    }
  }

  // Of statistics, the survey of the rows behind them knows the runs. It has no column for what was derived.
  std::string note_on_failures(const Plotted& column) const {
    const std::string own = survey().note_on_failures(column.values);
    if (own.empty() || !rows_.survey) return own;
    const Names& surveyed = rows_.survey->columns();
    Names notes;
    for (const std::string& name : is_among(surveyed, column.name) ? Names{column.name} : surveyed)
      notes.push_back(rows_.survey->note_on_failures(name));
    const std::string of_runs = joined_notes(notes);
    return of_runs.empty() ? own : of_runs;
  }

  // NaN if the place of a run's row says nothing of where the series has it.
  double x_of(const Place& place) {
    if (place.empty() || selection_.has_categories || (route_.counts_on && !rounds_)) return NAN;
    if (!rounds_) return place.back();
    std::vector<View<double>> keys;
    for (const double key : place) keys.emplace_back(std::vector{key});
    return rounds_->place(std::span(keys).first(keys.size() - 1), keys.back(), 0);
  }

  static bool has_point_at(const std::vector<Curve>& pieces, double x) {
    return std::ranges::any_of(pieces, [&](const Curve& piece) {
      const auto point = static_cast<std::size_t>(std::ranges::find(piece.x, x) - piece.x.begin());
      return point < piece.y.size() && is_finite(piece.y[point]);
    });
  }

  void mark_stops(TracedColumn& column) {
    const RunSurvey& runs = rows_.survey ? *rows_.survey : survey();
    const std::string& name = rows_.survey ? column.name : column.values;
    column.stops = runs.note_on_stops(name);
    for (const auto& [keys, stops] : runs.stops(name)) {
      const std::optional<std::size_t> series = series_.find(keys);
      if (!series) continue;
      std::vector<Curve>& pieces = column.curves[*series];
      for (Curve& piece : pieces) piece.remark = stops.remark();
      if (column.mark != Mark::line && column.mark != Mark::points) continue;
      const bool is_its_own_line = stops.runs == 1 && !selection_.has_categories;
      for (const Stop& stop : stops.all) {
        const double x = is_its_own_line ? HUGE_VAL : x_of(stop.place);
        // Along a setting, the point before is that of other runs.
        if (is_its_own_line || can_show_coverage() || has_point_at(pieces, x)) mark_stop(pieces, x);
      }
    }
  }

  void find_coverages() {
    for (const Plotted& column : selection_.columns)
      coverages_.push_back(rows_.survey ? rows_.survey->coverages(column.name) : survey().coverages(column.values));
  }

  const Coverage* coverage_of(std::size_t series, std::size_t column) const {
    if (coverages_.empty() || !can_show_coverage()) return nullptr;
    const auto found = coverages_[column].find(series_.keys(series));
    return found != coverages_[column].end() ? &found->second : nullptr;
  }

  // `keys` are the outer counters, and then x.
  void draw(std::size_t series, const Part& part, std::span<const View<double>> keys,
            const std::vector<Numbers>& columns) {
    const std::span<const View<double>> outer = keys.first(keys.size() - 1);
    const View<double>& x = keys.back();
    add_lines(series + 1);
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const auto& [values, spread, count] = columns[c];
      const bool lacks_count = selection_.columns[c].has_own_error && traces_.columns[c].most_rows <= 1;
      const Coverage* coverage = coverage_of(series, c);
      Line& line = lines_[series * columns.size() + c];
      for (std::size_t i = 0; i < part.size; ++i) {
        const std::size_t row = part.row(i);
        if (!x.empty() && is_nan(x[row])) continue;
        Dot dot{is_placed_by_row() ? static_cast<double>(points_[series] + i) : x[row], values[row]};
        if (rounds_) dot.x = rounds_->place(outer, x, row);
        if (is_nan(dot.x)) continue;
        const auto standing = coverage != nullptr ? coverage->at(keys, row) : Coverage::Standing::all_runs;
        if (standing == Coverage::Standing::failed && !is_gap(dot.y)) dot.y = failed_number<double>;
        if (!spread.empty() && !is_failed(dot.y)) dot.spread = spread[row];
        if (!lacks_count) dot.count = count.empty() ? 1 : count[row];
        line.add(dot, standing == Coverage::Standing::fewer_runs);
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
      const Axis y = overruled(column.hints.axis, column.hints.right ? options_.right_axis : options_.y_axis);
      lines_.emplace_back(column.mark, overruled(traces_.x_axis, options_.x_axis), y, options_, has_spread);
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
  Numbers numbers_of_groups(const Table& groups, const TracedColumn& column) const {
    const auto statistic = [&](const std::string& name, const char* reducer) {
      return numbers_if_named(groups, name.empty() ? "" : name + '/' + reducer);
    };
    if (column.most_rows <= 1)
      return {statistic(column.values, "mean"), statistic(column.spread, "max"), statistic(column.count, "max")};
    return {statistic(column.values, "mean"),
            statistic(options_.band == Band::none ? "" : column.values, reducer_of_band()),
            statistic(column.values, "count")};
  }

  // Groups that are in order already are drawn a slice at a time, which copies no whole column.
  void draw_groups(const Table& groups) {
    for (std::size_t c = 0; c < traces_.columns.size(); ++c) {
      TracedColumn& column = traces_.columns[c];
      column.most_rows =
          std::max(column.most_rows, reduce(groups.column(column.values + "/count"), "max").as<double>());
      column.is_too_short = averager_->has_warned(c);
    }
    const std::string x = x_of_groups(groups);
    const Names outer = route_.counts_on ? roles_.outer : Names();
    const bool is_sliced = !selection_.has_categories && is_each_series_in_order(groups, union_of(outer, {x}));
    const std::size_t step = is_sliced ? batch_rows : groups.rows();
    for (std::size_t begin = 0; begin < groups.rows(); begin += step)
      draw_in_order(groups.slice(begin, begin + step), outer, x);
  }

  void draw_in_order(const Table& groups, const Names& outer, const std::string& x) {
    std::vector<View<double>> order;
    for (const std::string& name : outer) order.push_back(groups.column<double>(name));
    Numbering categories;
    order.push_back(selection_.has_categories && !route_.counts_on ? places_of(groups, x, categories)
                                                                   : groups.column<double>(x));
    std::vector<Numbers> columns;
    for (const TracedColumn& column : traces_.columns) columns.push_back(numbers_of_groups(groups, column));
    const View<std::int64_t> series = groups.column<std::int64_t>(series_key);
    for (Part& part : parts_of(groups, {series_key})) {
      const auto number = static_cast<std::size_t>(series[part.row(0)]);
      sort_part(part, order);
      draw(number, part, order, columns);
    }
    traces_.x_axis.categories = categories.texts(0, is_source_name(x));
  }

  const PlotRows& rows_;
  const RunSurvey* as_logged_;
  const Selection& selection_;
  const Roles& roles_;
  const PlotOptions& options_;
  const Route route_;
  Route needed_;
  Traces traces_;
  RunSurvey survey_;
  std::vector<std::map<Names, Coverage>> coverages_;  // of each column
  bool starts_path_ = true;                           // whether a path has begun since the averager was last given rows
  Numbering series_, run_numbers_;
  std::vector<RunSoFar> runs_;
  std::vector<Line> lines_;          // of each column, for each series in turn
  std::vector<std::size_t> points_;  // of each series, so far
  Alignment alignment_;
  bool x_goes_along_runs_ = true;
  std::optional<Rounds> rounds_;
  std::optional<Averager> averager_;
};

}  // namespace

Traces trace(const PlotRows& rows, const Selection& selection, const PlotOptions& options) {
  std::optional<RunSurvey> as_logged;
  std::optional<PlotRows> interpolated;
  for (Route route{.groups = selection.has_categories};;) {
    Tracer tracer(interpolated ? *interpolated : rows, selection, options, route, as_logged ? &*as_logged : nullptr);
    const Route needed = tracer.read();
    if (needed == route) return tracer.finish();
    if (needed.interpolates && !interpolated) {
      if (!options.model.model.empty())
        fail(std::errc::invalid_argument,
             "the runs have few values of '{}' in common, and interpolated points would give the model's parameters "
             "wrong errors; fit each run by itself",
             selection.roles.x);
      as_logged = tracer.survey_alone();
      interpolated = on_common_steps(rows, selection.roles);
    }
    route = needed;
  }
}

}  // namespace datafs::detail

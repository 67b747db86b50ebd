// Most lines are one run whose x rises, and each row is a point. So a pass begins by assuming that, and stops as soon
// as the rows show otherwise. The next one then assumes less.
#include "datafs/plot/detail/traces.hpp"

#include "datafs/model/detail/roles.hpp"
#include "datafs/plot/detail/averaged_points.hpp"
#include "datafs/plot/detail/common_steps.hpp"

namespace datafs::detail {
namespace {

struct Batch {
  PlotBatch rows;
  /// By series, and within each by run.
  std::vector<Part> parts;
  /// The outer counters and then x, which is empty unless it is a column of numbers.
  std::vector<View<double>> keys;
  /// Whether x rises throughout each part.
  std::vector<bool> rises;
  std::vector<TracedNumbers> columns;
  std::vector<RunSurvey::Stretch> surveyed;
};

// One pass over the rows.
class Tracer {
 public:
  /// `as_logged` is the survey of the rows before they were interpolated, if they were.
  Tracer(const PlotRows& rows, const Selection& selection, const PlotOptions& options, Route route,
         const RunSurvey* as_logged = nullptr)
      : pass_{rows, selection, selection.roles, options, route},
        survey_(plan_of_survey()),
        rounds_(find_rounds()),
        finder_(pass_, rounds_.has_value()),
        lines_(pass_, rounds_, finder_.series(), as_logged != nullptr ? *as_logged : survey_) {
    if (route.groups) means_.emplace(pass_, lines_);
  }

  /// Returns the route that the rows need. If that is the one that it took, it has read them all.
  Route read() {
    PlotRows::Wanted wanted{union_of(survey_.needed(), {pass_.roles.x}), means_ && means_->tells_runs_apart(),
                            pass_.route.groups};
    if (means_) wanted.columns = union_of(wanted.columns, {pass_.weight()});
    for (const Plotted& column : pass_.selection.columns)
      wanted.columns = union_of(std::move(wanted.columns), {column.spread, column.count});
    for (const Plotted& column : pass_.selection.columns) {
      if (means_ || is_per_frame(source_of(pass_.rows.head, column.values)))
        wanted.counted = union_of(wanted.counted, {column.values});
    }
    wanted.groups = union_of(pass_.roles.series, {pass_.roles.x});
    pass_.rows.scan(wanted, [this](const PlotBatch& rows) -> PlotRows::InOrder {
      return [this, batch = std::make_shared<Batch>(prepare(rows))] { return take(*batch); };
    });
    if (!needs_sorting_) return finder_.needed();
    Route sorted = pass_.route;
    sorted.sorts = true;
    return sorted;
  }

  RunSurvey survey_alone() const { return RunSurvey::of(pass_.rows, plan_of_survey()); }

  Traces finish() {
    if (means_) means_->draw();
    return lines_.finish();
  }

 private:
  std::optional<Rounds> find_rounds() const {
    if (!pass_.route.counts_on || pass_.route.goes_back || pass_.roles.outer.empty()) return std::nullopt;
    return Rounds::of(pass_.rows, pass_.roles);
  }

  RunSurvey::Plan plan_of_survey() const {
    RunSurvey::Plan plan{.series = pass_.roles.series,
                         .runs = pass_.roles.runs,
                         .counters = pass_.selection.counters,
                         .has_spans = pass_.route.groups && pass_.can_show_coverage(),
                         .along = union_of(pass_.route.counts_on ? pass_.roles.outer : Names(), {pass_.roles.x}),
                         .x_counts_rows = pass_.roles.x_counts_rows,
                         .states = pass_.rows.states};
    for (const Plotted& column : pass_.selection.columns) plan.columns.push_back(column.values);
    if (pass_.x_is_numbers()) plan.columns.push_back(pass_.roles.x);
    return plan;
  }

  Batch prepare(const PlotBatch& rows) const {
    const Table& table = rows.table;
    Batch batch{rows, parts_of(table, union_of(pass_.roles.series, pass_.roles.runs))};
    if (batch.parts.empty()) return batch;
    for (const std::string& name : pass_.roles.outer) batch.keys.push_back(table.column<double>(name));
    const bool has_x =
        !pass_.roles.x.empty() && (!pass_.selection.has_categories || is_plottable(source_of(table, pass_.roles.x)));
    const View<double>& x = batch.keys.emplace_back(has_x ? table.column<double>(pass_.roles.x) : View<double>());
    for (const Part& part : batch.parts) batch.rises.push_back(has_x && rises_throughout(part, x));
    for (const Plotted& column : pass_.selection.columns) {
      batch.columns.push_back({table.column<double>(column.values), numbers_if_named(table, column.spread),
                               numbers_if_named(table, column.count)});
    }
    batch.surveyed = survey_.prepare(table, batch.parts);
    return batch;
  }

  bool take(const Batch& batch) {
    std::vector<RouteFinder::Placed> places;
    for (std::size_t p = 0; p < batch.parts.size(); ++p) {
      const auto place = finder_.take(batch.parts[p], batch.keys, batch.rises[p], batch.columns);
      if (!place) return false;
      if (!means_) lines_.draw(place->series, batch.parts[p], batch.keys, batch.columns);
      places.push_back(*place);
    }
    survey_.add(batch.surveyed);
    if (!means_) return true;
    means_->add(batch.rows, batch.parts, places);
    needs_sorting_ = means_->needs_sorting();
    return !needs_sorting_;
  }

  const TracePass pass_;
  RunSurvey survey_;
  std::optional<Rounds> rounds_;
  RouteFinder finder_;
  TracedLines lines_;
  std::optional<AveragedPoints> means_;
  bool needs_sorting_ = false;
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

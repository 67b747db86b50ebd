#include "datafs/plot/detail/paths.hpp"

#include <bit>

namespace datafs::detail {
namespace {

Names keys_of_paths(const Roles& roles) { return union_of(union_of(roles.series, roles.runs), roles.parts); }

// How x moves from row to row in one run.
class Motion {
 public:
  void add(double x) {
    if (!is_finite(x)) return;
    const double deviation = x - mean_;
    mean_ += deviation / ++rows_;
    squares_ += deviation * (x - mean_);
    extent_.add(x);
    const double step = x - std::exchange(x_, x);
    if (is_nan(step) || step == 0) return;
    ++moves_;
    squared_steps_ += step * step;
    if (step * std::exchange(step_, step) > 0) (step > 0 ? onward_ : back_) += std::abs(step);
  }

  /// Settings that are shuffled make long steps, those that are held make few, and a sweep or a run that starts again
  /// goes back in one.
  bool swings() const {
    constexpr double least_rows = 12;
    constexpr double most_roughness = 0.6;  // von Neumann's ratio, which is 2 for noise and 0.59 for 8 rows a turn
    return rows_ >= least_rows && 2 * moves_ > rows_ && squared_steps_ < most_roughness * squares_ &&
           std::min(onward_, back_) > (extent_.high - extent_.low) / 10;
  }

 private:
  double rows_ = 0, moves_ = 0;
  double x_ = NAN, step_ = 0;  // the latest
  double mean_ = 0, squares_ = 0, squared_steps_ = 0;
  double onward_ = 0, back_ = 0;  // by steps that follow another in their direction
  Extent extent_;
};

// Of all the runs.
class Motions {
 public:
  void add(const std::vector<Part>& parts, const View<double>& x) {
    for (const Part& part : parts) {
      Motion& motion = of_runs_[part.keys];
      for (std::size_t i = 0; i < part.size; ++i) motion.add(x[part.row(i)]);
    }
  }
  bool swing() const {
    return std::ranges::any_of(of_runs_, [](const auto& run) { return run.second.swings(); });
  }

 private:
  std::map<Names, Motion> of_runs_;
};

// The first rows of a long path may all go one way, so these rows tell `motions` of all that their latest scan reads.
PlotRows watched(const PlotRows& rows, const Roles& roles, Motions& motions) {
  PlotRows copy = rows;
  copy.scan = [&](PlotRows::Wanted wanted, const PlotRows::Reader& read) {
    motions = {};
    wanted.columns = union_of(wanted.columns, union_of(keys_of_paths(roles), {roles.x}));
    return rows.scan(wanted, [&](const PlotBatch& batch) -> PlotRows::InOrder {
      if (batch.table.rows() == 0) return read(batch);
      return [&, use = read(batch), parts = parts_of(batch.table, keys_of_paths(roles)),
              x = batch.table.column<double>(roles.x)] {
        motions.add(parts, x);
        return use();
      };
    });
  };
  return copy;
}

bool changes_points(const PlotOptions& options) {
  return options.mean || options.smooth != 0 || options.best != Best::none;
}

bool may_be_paths(const Table& head, const Selection& selection, const PlotOptions& options) {
  const Roles& roles = selection.roles;
  const auto has_hinted_kind = [&](const std::string& name) {
    return Hints(source_of(head, name)).kind != PlotKind::automatic;
  };
  const bool x_is_measured =
      roles.along == Along::choice && !selection.has_categories && !roles.x_counts_rows && !roles.x_is_parameter;
  return x_is_measured && options.kind == PlotKind::automatic && options.band == Band::automatic &&
         !changes_points(options) && std::ranges::none_of(head.names(), has_hinted_kind);
}

// One column of one run.
struct PathSoFar {
  /// A gap breaks the path, unless it follows a value that stands alone, as those of a rare metric do.
  void add(double x, double y) {
    if (is_nan(x) && !is_nan(y)) y = x;
    if (is_gap(y) && std::exchange(streak, 0) < 2) return;
    if (!is_gap(y)) ++streak;
    points.add({.x = x, .y = y, .count = 1});
  }

  Thinner points;
  std::size_t series = 0;
  /// How many values it has had since its latest gap.
  std::size_t streak = 0;
};

Traces trace_paths(const PlotRows& rows, const Selection& selection, const PlotOptions& options) {
  const Roles& roles = selection.roles;
  if (changes_points(options))
    fail(std::errc::invalid_argument, "a path joins the rows as they are, so it takes no mean, smoothing or best");
  if (roles.x.empty() || selection.has_categories)
    fail(std::errc::invalid_argument, "a path needs numbers along x; PlotOptions::x names their column");
  const std::vector<Plotted>& columns = selection.columns;
  RunSurvey survey = [&] {
    RunSurvey::Plan plan{roles.series, union_of(roles.runs, roles.parts), {roles.x}};
    plan.states = rows.states;
    for (const Plotted& column : columns) plan.columns.push_back(column.values);
    return RunSurvey(plan);
  }();
  Numbering series, runs;
  std::vector<PathSoFar> paths;  // of each column, for each run in turn
  const auto begin_run = [&](const Names& keys) {
    const std::size_t known = paths.size();
    for (const Plotted& column : columns) {
      const Axis y = overruled(column.hints.axis, column.hints.right ? options.right_axis : options.y_axis);
      paths.push_back({{{.is_path = true}, overruled(selection.x_axis, options.x_axis), y, options.resolution, false},
                       series.number({keys.begin(), keys.begin() + std::ssize(roles.series)})});
    }
    for (std::size_t i = 0; std::bit_ceil(known) != std::bit_ceil(paths.size()) && i < known; ++i)
      paths[i].points.trim(paths.size());
  };
  const auto follow = [&](const Table& batch, const Part& part) {
    const std::size_t first = runs.number(part.keys) * columns.size();
    if (first == paths.size()) begin_run(part.keys);
    const View<double> x = batch.column<double>(roles.x);
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const View<double> y = batch.column<double>(columns[c].values);
      for (std::size_t i = 0; i < part.size; ++i) paths[first + c].add(x[part.row(i)], y[part.row(i)]);
      paths[first + c].points.trim(paths.size());
    }
  };
  rows.scan({survey.needed()}, [&](const PlotBatch& batch) -> PlotRows::InOrder {
    return [&, table = batch.table, parts = parts_of(batch.table, keys_of_paths(roles))] {
      survey.add(survey.prepare(table, parts));
      for (const Part& part : parts) follow(table, part);
      return true;
    };
  });
  Traces traces{.kind = PlotKind::path,
                .x_axis = selection.x_axis,
                .series = series_of(series, rows, selection, options),
                .failures = survey.note_on_failures(roles.x)};
  for (const Plotted& column : columns) {
    TracedColumn& traced = traces.columns.emplace_back(TracedColumn{column});
    traced.curves.resize(series.size());
    traced.failures = survey.note_on_failures(column.values);
    traced.stops = survey.note_on_stops(column.values);
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    TracedColumn& column = traces.columns[i % columns.size()];
    Curve& curve = column.curves[paths[i].series].emplace_back(paths[i].points.finish(paths.size()));
    if (survey.has_stopped(runs.keys(i / columns.size()), column.values)) mark_stop({&curve, 1});
    for (const double y : curve.y) column.extent.add(y);
    traces.is_coarse = traces.is_coarse || paths[i].points.is_coarse();
  }
  for (TracedColumn& column : traces.columns) {
    for (const auto& [keys, stops] : survey.stops(column.values)) {
      for (Curve& curve : column.curves[series.number(keys)]) curve.remark = stops.remark();
    }
  }
  return traces;
}

}  // namespace

Traces trace_lines_or_paths(const PlotRows& rows, const Selection& selection, const PlotOptions& options) {
  if (selection.kind == PlotKind::path) return trace_paths(rows, selection, options);
  if (rows.is_weight_asked_for || rows.survey || !may_be_paths(rows.head, selection, options))
    return trace(rows, selection, options);
  Motions motions;
  motions.add(parts_of(rows.head, keys_of_paths(selection.roles)), rows.head.column<double>(selection.roles.x));
  if (!motions.swing()) {
    Traces lines = trace(watched(rows, selection.roles, motions), selection, options);
    if (!motions.swing()) return lines;
  }
  Traces paths = trace_paths(rows, selection, options);
  paths.how = "joined in the order of the rows";
  return paths;
}

}  // namespace datafs::detail

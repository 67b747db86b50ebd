#include "datafs/plot/detail/traced_lines.hpp"

#include <bit>

#include "datafs/table/detail/batches.hpp"

namespace datafs::detail {
namespace {

Mark mark_of(PlotKind kind, const Plotted& column) {
  if (kind == PlotKind::errorbar) return Mark::points;
  if (kind == PlotKind::line || column.hints.right) return Mark::line;
  return kind == PlotKind::stacked ? Mark::stacked_bars : Mark::bars;
}

bool has_point_at(const std::vector<Curve>& pieces, double x) {
  return std::ranges::any_of(pieces, [&](const Curve& piece) {
    const auto point = static_cast<std::size_t>(std::ranges::find(piece.x, x) - piece.x.begin());
    return point < piece.y.size() && is_finite(piece.y[point]);
  });
}

}  // namespace

TracedLines::TracedLines(const TracePass& pass, std::optional<Rounds>& rounds, const Numbering& series,
                         const RunSurvey& survey)
    : pass_(pass),
      rounds_(rounds),
      series_(series),
      survey_(survey),
      traces_{.kind = pass.selection.kind,
              .x_axis = pass.selection.x_axis,
              .how = pass.rows.how,
              .noun = pass.rows.noun()} {
  for (const Plotted& column : pass.selection.columns)
    traces_.columns.push_back({column, mark_of(pass.selection.kind, column)});
  if (pass.route.counts_on) traces_.x_axis = {.label = traces_.x_axis.label + ", counted on"};
  if (pass.rows.survey) find_coverages();
}

void TracedLines::find_coverages() {
  for (const Plotted& column : pass_.selection.columns)
    coverages_.push_back(pass_.rows.survey ? pass_.rows.survey->coverages(column.name)
                                           : survey_.coverages(column.values));
}

const Coverage* TracedLines::coverage_of(std::size_t series, std::size_t column) const {
  if (coverages_.empty() || !pass_.can_show_coverage()) return nullptr;
  const auto found = coverages_[column].find(series_.keys(series));
  return found != coverages_[column].end() ? &found->second : nullptr;
}

void TracedLines::draw(std::size_t series, const Part& part, std::span<const View<double>> keys,
                       const std::vector<TracedNumbers>& columns) {
  const std::span<const View<double>> outer = keys.first(keys.size() - 1);
  const View<double>& x = keys.back();
  add_lines(series + 1);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const auto& [values, spread, count] = columns[c];
    const bool lacks_count = pass_.selection.columns[c].has_own_error && traces_.columns[c].most_rows <= 1;
    const Coverage* coverage = coverage_of(series, c);
    Line& line = lines_[series * columns.size() + c];
    for (std::size_t i = 0; i < part.size; ++i) {
      const std::size_t row = part.row(i);
      if (!x.empty() && is_nan(x[row])) continue;
      Dot dot{pass_.is_placed_by_row() ? static_cast<double>(points_[series] + i) : x[row], values[row]};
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
void TracedLines::add_lines(std::size_t series) {
  const std::size_t known = lines_.size();
  points_.resize(series_.size());
  while (lines_.size() < series * traces_.columns.size()) {
    const TracedColumn& column = traces_.columns[lines_.size() % traces_.columns.size()];
    const bool has_spread =
        pass_.options.band != Band::none && (column.most_rows > 1 || pass_.route.sorts || !column.spread.empty());
    const Axis y = overruled(column.hints.axis, column.hints.right ? pass_.options.right_axis : pass_.options.y_axis);
    lines_.emplace_back(column.mark, overruled(traces_.x_axis, pass_.options.x_axis), y, pass_.options, has_spread);
  }
  for (std::size_t i = 0; std::bit_ceil(known) != std::bit_ceil(lines_.size()) && i < known; ++i)
    lines_[i].trim(lines_.size());
}

// Of statistics, the survey of the rows behind them knows the runs. It has no column for what was derived.
std::string TracedLines::note_on_failures(const Plotted& column) const {
  const std::string own = survey_.note_on_failures(column.values);
  if (own.empty() || !pass_.rows.survey) return own;
  const Names& surveyed = pass_.rows.survey->columns();
  Names notes;
  for (const std::string& name : is_among(surveyed, column.name) ? Names{column.name} : surveyed)
    notes.push_back(pass_.rows.survey->note_on_failures(name));
  const std::string of_runs = joined_notes(notes);
  return of_runs.empty() ? own : of_runs;
}

// NaN if the place of a run's row says nothing of where the series has it.
double TracedLines::x_of(const Place& place) const {
  if (place.empty() || pass_.selection.has_categories || (pass_.route.counts_on && !rounds_)) return NAN;
  if (!rounds_) return place.back();
  std::vector<View<double>> keys;
  for (const double key : place) keys.emplace_back(std::vector{key});
  return rounds_->place(std::span(keys).first(keys.size() - 1), keys.back(), 0);
}

void TracedLines::mark_stops(TracedColumn& column) const {
  const RunSurvey& runs = pass_.rows.survey ? *pass_.rows.survey : survey_;
  const std::string& name = pass_.rows.survey ? column.name : column.values;
  column.stops = runs.note_on_stops(name);
  for (const auto& [keys, stops] : runs.stops(name)) {
    const std::optional<std::size_t> series = series_.find(keys);
    if (!series) continue;
    std::vector<Curve>& pieces = column.curves[*series];
    for (Curve& piece : pieces) piece.remark = stops.remark();
    if (column.mark != Mark::line && column.mark != Mark::points) continue;
    const bool is_its_own_line = stops.runs == 1 && !pass_.selection.has_categories;
    for (const Stop& stop : stops.all) {
      const double x = is_its_own_line ? HUGE_VAL : x_of(stop.place);
      // Along a setting, the point before is that of other runs.
      if (is_its_own_line || pass_.can_show_coverage() || has_point_at(pieces, x)) mark_stop(pieces, x);
    }
  }
}

Traces TracedLines::finish() {
  add_lines(series_.size());
  traces_.series = series_of(series_, pass_.rows, pass_.selection, pass_.options);
  traces_.failures = survey_.note_on_failures(pass_.roles.x);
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

}  // namespace datafs::detail

// The numbers of a plot.
#include <algorithm>
#include <set>

#include "datafs/plot/plot.hpp"

namespace datafs {
namespace {

std::string series_name(const Curve& curve, bool names_columns) {
  std::string name = curve.label.empty() ? curve.column : curve.label;
  const bool has_column =
      name == curve.column || name.starts_with(curve.column + ", ") || name.starts_with(curve.column + " (right)");
  if (names_columns && !curve.column.empty() && !has_column) name.insert(0, curve.column + ", ");
  return curve.role == CurveRole::unsmoothed ? name + ", not smoothed" : name;
}

// Numbers, or the names of those positions.
Array places_on(const Axis& axis, const std::vector<double>& places) {
  if (axis.categories.empty()) return places;
  std::vector<std::string> names;
  names.reserve(places.size());
  for (const double place : places) names.push_back(axis.categories.at(static_cast<std::size_t>(place)));
  return names;
}

Table curve_rows(const Curve& curve, const Axis& axis, const std::string& series, bool marks_partial) {
  const bool are_bins = curve.mark == Mark::bins;
  std::vector<std::size_t> drawn;
  for (std::size_t i = 0; i < curve.y.size(); ++i) {
    const bool is_outside =
        (axis.min && curve.x[i + (are_bins ? 1 : 0)] < *axis.min) || (axis.max && curve.x[i] > *axis.max);
    if (!detail::is_gap(curve.y[i]) && !is_outside) drawn.push_back(i);
  }
  const auto of_drawn = [&](const std::vector<double>& all) {
    return all.empty() ? Array::blank(DType::float64, drawn.size()) : Array(all).take(drawn);
  };
  const std::vector<std::string> names(drawn.size(), series);
  if (are_bins) {
    return Table({{"from", of_drawn(curve.x)},
                  {"to", of_drawn({curve.x.begin() + 1, curve.x.end()})},
                  {"series", names},
                  {"count", of_drawn(curve.y)}});
  }
  const Table rows({{"x", places_on(axis, of_drawn(curve.x).as<std::vector<double>>())},
                    {"series", names},
                    {"mean", of_drawn(curve.y)},
                    {"error", of_drawn(curve.spread)},
                    {"count", of_drawn(curve.count)}});
  if (!marks_partial) return rows;
  std::vector<std::uint8_t> partial;
  partial.reserve(drawn.size());
  for (const std::size_t i : drawn) partial.push_back(curve.is_partial(i) ? 1 : 0);
  return rows.with_column("partial", Array(std::move(partial)).astype(DType::boolean));
}

// The numbers that lie in no bin.
Table failed_bin(const Curve& curve, const std::string& series) {
  const std::vector<double> edge = {detail::failed_number<double>};
  return Table({{"from", edge}, {"to", edge}, {"series", series}, {"count", static_cast<double>(curve.failed)}});
}

// Those that reach within the fixed ends.
std::vector<std::size_t> cells_in_sight(const Axis& axis, const std::optional<CellPlaces>& given, std::size_t cells) {
  const CellPlaces unplaced;
  const CellPlaces& places = given ? *given : unplaced;
  std::vector<std::size_t> found;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const bool is_outside =
        (axis.min && places.edge(cell + 1) <= *axis.min) || (axis.max && places.edge(cell) >= *axis.max);
    if (!is_outside) found.push_back(cell);
  }
  return found;
}

Table cell_rows(const Panel& panel) {
  std::vector<double> rows;
  std::vector<double> columns;
  std::vector<std::size_t> elements;
  const std::vector<std::size_t> across = cells_in_sight(panel.x, panel.heat_x, panel.heat.cell_size());
  for (const std::size_t row : cells_in_sight(panel.y, panel.heat_y, panel.heat.rows())) {
    for (const std::size_t column : across) {
      elements.push_back(row * panel.heat.cell_size() + column);
      rows.push_back(static_cast<double>(row));
      columns.push_back(static_cast<double>(column));
    }
  }
  Table cells({{"series", panel.right.label},
               {"row", places_on(panel.y, rows)},
               {"column", places_on(panel.x, columns)},
               {"value", panel.heat.reshaped({panel.heat.size()}).take(elements)}});
  const auto add = [&](const char* name, const CellPlaces& places, std::vector<double> numbers, std::size_t further) {
    for (double& number : numbers) number = places.at(static_cast<std::size_t>(number) + further);
    cells = cells.with_column(name, std::move(numbers));
  };
  if (panel.heat_x) add("x", *panel.heat_x, std::move(columns), 0);
  if (panel.heat_y) add(panel.heat_y->are_bins() ? "from" : "y", *panel.heat_y, rows, 0);
  if (panel.heat_y && panel.heat_y->are_bins()) add("to", *panel.heat_y, std::move(rows), 1);
  return cells;
}

}  // namespace

Table drawn_table(const Plot& plot) {
  std::set<std::string> columns;
  bool marks_partial = false;
  for (const Panel& panel : plot.panels) {
    for (const Curve& curve : panel.curves) {
      columns.insert(curve.column);
      marks_partial = marks_partial || curve.all_runs;
    }
  }
  columns.erase("");
  std::vector<Table> parts;
  for (const Panel& panel : plot.panels) {
    if (!panel.heat.empty()) parts.push_back(cell_rows(panel));
    for (const Curve& curve : panel.curves) {
      const std::string series = series_name(curve, columns.size() > 1);
      parts.push_back(curve_rows(curve, panel.x, series, marks_partial));
      if (curve.failed != 0) parts.push_back(failed_bin(curve, series));
    }
  }
  return parts.empty() ? curve_rows({}, {}, "", false) : stack(parts);
}

}  // namespace datafs

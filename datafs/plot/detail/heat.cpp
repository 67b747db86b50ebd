// Heat maps of tensors and of tables.
#include "datafs/plot/detail/heat.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "datafs/model/detail/grid.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/plot/detail/scale.hpp"
#include "datafs/table/detail/number_text.hpp"

namespace datafs::detail {
namespace {

// From the outermost in.
Names counters_of(const Roles& roles) { return union_of(union_of(roles.runs, roles.outer), {roles.x}); }

// Nothing if they go back, have gaps or are all the same.
std::vector<double> spread_evenly(const View<double>& counts) {
  const auto goes_back = [](double a, double b) { return !(a <= b) || !is_finite(b - a); };
  if (counts.empty() || !is_finite(counts.front()) || std::ranges::adjacent_find(counts, goes_back) != counts.end())
    return {};
  if (counts.size() > 1 && counts.front() == counts[counts.size() - 1]) return {};
  std::vector<double> places;
  double step = 1;
  for (std::size_t begin = 0, end = 0; begin < counts.size(); begin = end) {
    while (end < counts.size() && counts[end] == counts[begin]) ++end;
    if (end < counts.size()) step = counts[end] - counts[begin];
    for (std::size_t i = begin; i < end; ++i)
      places.push_back(counts[begin] + step * static_cast<double>(i - begin) / static_cast<double>(end - begin));
  }
  return places;
}

std::vector<double> evenly_spaced(std::size_t count, double origin, double spacing) {
  std::vector<double> places(count);
  for (std::size_t i = 0; i < count; ++i) places[i] = origin + static_cast<double>(i) * spacing;
  return places;
}

// Whether it only holds the edges of a histogram, or the counts of what lies outside them.
bool serves_a_histogram(const Table& table, const std::string& name) {
  const std::string above(directory_of_column(name));
  const std::string beside = above.empty() ? "counts" : above + "/counts";
  if (table.contains(beside) && column_of_edges(table, beside) == name) return true;
  constexpr std::string_view outside = "_outside";
  const std::size_t at = name.rfind(outside);
  if (at == std::string::npos) return false;
  const std::string counts = std::string(name).erase(at, outside.size());
  return table.contains(counts) && has_edges(source_of(table, counts));
}

void reach_over(Axis& colors, const Extent& all) {
  const double low = colors.log ? all.least_positive : all.low;
  if (low > all.high) return;
  colors.floating_min = std::min(low, colors.floating_min.value_or(low));
  colors.floating_max = std::max(all.high, colors.floating_max.value_or(all.high));
}

// Returns how many rows a line of the panel stands for.
std::size_t fill_with_rows(Panel& panel, Table table, const Names& columns, std::size_t width, RowPlaces& rows,
                           const PlotOptions& options) {
  rows.narrow(table, width, options.y_axis, options.resolution);
  const std::size_t block = rows_per_block(table.rows(), width, options.resolution);
  const std::size_t blocks = (table.rows() + block - 1) / block;
  std::vector<double> cells(blocks * width, NAN);
  std::size_t failed = 0;
  each_row(table, columns, [&](std::size_t row, const std::vector<double>& values) {
    double* cell = &cells[row / block * width];
    for (std::size_t i = 0; i < width; ++i) {
      if (is_failed(values[i])) ++failed;
      keep_extreme(cell[i], values[i]);
    }
  });
  panel.heat = Array(std::move(cells)).reshaped({blocks, width});
  panel.y = rows.axis;
  if (!rows.places.empty()) panel.heat_y = rows.cells(block);
  panel.note = note_on_failed_cells(failed);
  return block;
}

// Such as `row 7: epoch 1, trial 3`.
std::string name_of_row(const Table& whole, std::size_t row, const Roles& roles) {
  constexpr std::size_t most_counters = 5;
  const Table one = whole.slice(row, row + 1);
  const Schema schema = one.schema();
  const bool has_levels = !schema.index.empty() && schema.find(schema.index.back())->origin == Origin::declaration;
  Names names;
  for (std::size_t c = 0; c < whole.columns() && names.size() < most_counters; ++c) {
    const Pinned& column = whole.source(c);
    if (is_text(column) && names.empty()) continue;
    if (!is_plottable(column) || !is_integer(column.outline().dtype)) break;
    names.push_back(column.name);
    if (has_levels && column.name == schema.index.back()) break;
  }
  names = union_of(std::move(names), union_of(roles.outer, {roles.x}));
  for (std::string& name : names) name += ' ' + element_text(one.column(name), 0);
  return fmt::format("row {}{}{}", row, names.empty() ? "" : ": ", fmt::join(names, ", "));
}

// Nothing if it has none, or if its last dimension is not one of space.
std::optional<Grid> grid_of_tensor(const Pinned& tensor) {
  const Meta& meta = tensor.meta();
  // These keys are common enough to have been given another meaning.
  if (std::ranges::any_of(grid_keys, [&](std::string_view key) { return meta[key].is<std::string>(); }))
    return std::nullopt;
  const Grid grid(tensor);
  const Shape shape = tensor.outline().shape;
  const bool may_be_vectors = shape.size() > std::max<std::size_t>(grid.dimensions(), 2) &&
                              shape.back() <= longest_vector && meta[components_key] != Meta("first");
  if (!grid.is_given() || may_be_vectors || meta[components_key] == Meta("last") || meta.contains("edges"))
    return std::nullopt;
  return grid;
}

void place_columns(Panel& panel, const Grid& grid) {
  panel.heat_x = {grid.origin(0), grid.spacing(0)};
  panel.x.label = "x";
}

// Each line of the panel is a `block` of rows, the first of which lies at `origin`.
void place_rows(Panel& panel, const Grid& grid, double origin, std::size_t block) {
  const auto rows = static_cast<double>(block);
  panel.heat_y = {origin + (rows - 1) / 2 * grid.spacing(1), rows * grid.spacing(1)};
  panel.y = {.label = "y"};
  panel.square = true;
}

// Of rows of vectors, all the rows unless one is asked for. Of larger cells, one row's.
Panel of_tensor(const Table& with_counters, const Table& table, std::size_t column, const Roles& roles,
                const PlotOptions& options) {
  const Pinned& source = table.source(column);
  const Hints hints(source);
  const Shape cell = source.outline().cell();
  Panel panel{.right = hints.axis};
  panel.right.label = with_unit(hints.label.empty() ? source.name : hints.label, hints.unit);
  const std::size_t row = options.row.value_or(std::min(table.rows(), source.outline().rows()) - 1);
  if (options.row && row >= table.rows())
    fail(std::errc::result_out_of_range, "there is no row {}, as '{}' has {}", row, source.name, table.rows());
  if (row >= table.rows() || count_of(cell) == 0) return panel;
  // The rows of several paths may lie on different grids.
  const std::optional<Grid> grid = with_counters.contains(source_column) ? std::nullopt : grid_of_tensor(source);
  const bool is_line = grid && grid->dimensions() == 1;
  // Vectors that a counter counts are no rows of a plane.
  const bool is_plane = grid && !is_line && (cell.size() > 1 || with_counters.schema().index.empty());
  if (is_line || is_plane) place_columns(panel, *grid);
  if (cell.size() == 1 && !options.row) {
    RowPlaces rows(with_counters, roles);
    if (is_plane) rows.places = evenly_spaced(table.rows(), grid->origin(1), grid->spacing(1));
    const std::size_t block = fill_with_rows(panel, table, {source.name}, cell.back(), rows, options);
    if (is_plane) place_rows(panel, *grid, rows.places.front(), block);
    return panel;
  }
  const Array values = table.slice(row, row + 1).column(column).astype(DType::float64);
  panel.heat = values.reshaped({values.size() / cell.back(), cell.back()});
  panel.note = joined_notes({name_of_row(with_counters, row, roles), note_on_failed_cells(count_failed(values))});
  if (is_plane && cell.size() == 2) place_rows(panel, *grid, grid->origin(1), 1);
  panel.square = panel.heat_x.has_value() == panel.heat_y.has_value();
  Extent all;  // so that a colour means the same in every row
  each_row(table, {source.name}, [&](std::size_t, const std::vector<double>& of_row) {
    for (const double x : of_row) all.add(x);
  });
  reach_over(panel.right, all);
  return panel;
}

Panel of_table(const Table& table, const Table& chosen, const Roles& roles, const PlotOptions& options) {
  Panel panel;
  const bool has_names = table.columns() != 0 && table.source(0).outline() == Outline{DType::string, {table.rows()}};
  // A first column that merely rises may be one of a matrix.
  RowPlaces rows(table, has_names || roles.along == Along::guess ? Roles() : roles);
  for (std::size_t c = 0; c < chosen.columns(); ++c) {
    const std::string& name = chosen.source(c).name;
    const bool is_counter =
        !rows.counter.empty() && is_among(counters_of(roles), name) && !is_among(options.columns, name);
    if (is_plottable(chosen.source(c)) && !is_counter) panel.x.categories.push_back(name);
  }
  if (panel.x.categories.empty()) return panel;
  fill_with_rows(panel, chosen, panel.x.categories, panel.x.categories.size(), rows, options);
  if (has_names && panel.heat.rows() == table.rows()) panel.y = {.categories = table.column(0).as<Names>()};
  const auto is_beyond_1 = [](double x) { return std::abs(x) > 1; };
  if (is_matrix(table) && std::ranges::none_of(View<double>(panel.heat), is_beyond_1))
    panel.right = {.min = -1, .max = 1};
  return panel;
}

}  // namespace

void each_row(const Table& table, const Names& columns,
              const std::function<void(std::size_t, const std::vector<double>&)>& each) {
  std::size_t done = 0;
  rows_of(table).scan({columns}, [&](const PlotBatch& some) -> PlotRows::InOrder {
    const Table& batch = some.table;
    std::vector<View<double>> numbers;
    numbers.reserve(columns.size());
    for (const std::string& name : columns) numbers.push_back(batch.column<double>(name));
    std::vector<double> values;
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      values.clear();
      for (const View<double>& all : numbers)
        values.insert(values.end(), all.data() + row * all.cell_size(), all.data() + (row + 1) * all.cell_size());
      each(done++, values);
    }
    return [] { return true; };
  });
}

std::size_t rows_per_block(std::size_t rows, std::size_t width, std::size_t resolution) {
  constexpr std::size_t most_whole_cells = std::size_t{1} << 20;
  const bool is_whole = resolution == 0 || rows <= std::max(resolution, most_whole_cells / width);
  return is_whole ? 1 : (rows - 1) / resolution + 1;
}

std::string note_on_failed_cells(std::size_t count) {
  return count == 0 ? "" : fmt::format("{} {} failed", count, count == 1 ? "cell" : "cells");
}

RowPlaces::RowPlaces(const Table& table, const Roles& roles) {
  for (Names names = counters_of(roles); !names.empty() && places.empty(); names.pop_back()) {
    const Pinned& column = source_of(table, names.back());
    if (is_plottable(column)) places = spread_evenly(table.column<double>(column.name));
    if (places.empty()) continue;
    const Hints hints(column);
    counter = column.name;
    axis = {.label = with_unit(hints.label.empty() ? stat_of(counter) : hints.label, hints.unit)};
  }
}

CellPlaces RowPlaces::cells(std::size_t block) const {
  const std::size_t last = places.size() - 1;
  CellPlaces made;
  for (std::size_t row = 0; row <= last; row += block) {
    made.counters.push_back(places[row]);
    if (row != 0) made.edges.push_back(std::midpoint(places[row - 1], places[row]));
  }
  made.edges.insert(made.edges.begin(), places[0] - (last == 0 ? 1 : places[1] - places[0]) / 2);
  made.edges.push_back(places[last] + (last == 0 ? 1 : places[last] - places[last - 1]) / 2);
  return made;
}

void RowPlaces::narrow(Table& table, std::size_t width, const Axis& ends, std::size_t resolution) {
  if (rows_per_block(table.rows(), width, resolution) == 1) return;
  if (places.empty()) places = evenly_spaced(table.rows(), 0, 1);
  auto first = std::ranges::lower_bound(places, ends.min.value_or(-HUGE_VAL));
  auto end = std::upper_bound(first, places.end(), ends.max.value_or(HUGE_VAL));
  if (first != places.begin()) --first;
  if (end != places.end()) ++end;
  table = table.slice(static_cast<std::size_t>(first - places.begin()), static_cast<std::size_t>(end - places.begin()));
  places = std::vector<double>(first, end);
}

std::vector<Panel> heat_panels(const Table& table, const PlotOptions& options) {
  const Table chosen = options.columns.empty() ? table : table.select(options.columns);
  const Table head = table.slice(0, PlotRows::head_rows);
  const RoleReader reader(head, options);
  std::vector<Panel> panels;
  for (std::size_t c = 0; c < chosen.columns(); ++c) {
    const Pinned& column = chosen.source(c);
    const Outline outline = column.outline();
    if (outline.shape.size() < 2 || !is_real(outline.dtype) || (options.columns.empty() && !Hints(column).shown))
      continue;
    if (!is_among(options.columns, column.name) && serves_a_histogram(chosen, column.name)) continue;
    const Roles roles = reader.roles(PlotKind::line, column.name);
    const bool has_bins =
        table.contains(column.name) && (has_edges(column) || !column_of_edges(table, column.name).empty());
    if (has_bins && !options.row && table.rows() != 0) {
      std::ranges::move(histograms_over_time(table, column.name, roles, options), std::back_inserter(panels));
    } else {
      panels.push_back(of_tensor(table, chosen, c, roles, options));
    }
  }
  if (panels.empty()) panels.push_back(of_table(table, chosen, reader.roles(PlotKind::line), options));
  return panels;
}

}  // namespace datafs::detail

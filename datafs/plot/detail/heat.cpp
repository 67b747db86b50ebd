// Heat maps of tensors and of tables.
#include <fmt/ranges.h>

#include "datafs/plot/detail/roles.hpp"
#include "datafs/plot/detail/scale.hpp"
#include "datafs/table/detail/number_text.hpp"

namespace datafs::detail {
namespace {

// So that a colour means the same in every row.
void reach_over_all_rows(Axis& colors, const Table& table, std::size_t column, std::size_t cell_size) {
  const std::size_t step = std::max<std::size_t>((std::size_t{1} << 20) / cell_size, 1);
  const Table loaded = table.select({table.source(column).name}).loaded();
  Extent all;
  for (std::size_t begin = 0; begin < table.rows(); begin += step) {
    for (const double x : View<double>(loaded.slice(begin, begin + step).column(0).astype(DType::float64))) all.add(x);
  }
  const double low = colors.log ? all.least_positive : all.low;
  if (low > all.high) return;
  colors.floating_min = std::min(low, colors.floating_min.value_or(low));
  colors.floating_max = std::max(all.high, colors.floating_max.value_or(all.high));
}

// Such as `row 7: epoch 1, trial 3`.
std::string name_of_row(const Table& whole, std::size_t row) {
  constexpr std::size_t most_counters = 5;
  const Table one = whole.slice(row, row + 1);
  std::vector<std::string> names;
  for (std::size_t c = 0; c < whole.columns() && names.size() < most_counters; ++c) {
    const Pinned& column = whole.source(c);
    if (is_text(column) && names.empty()) continue;
    if (!is_plottable(column) || !is_integer(column.outline().dtype)) break;
    names.push_back(column.name + ' ' + element_text(one.column(c), 0));
    if (Hints(column).is_level_counter) break;
  }
  return fmt::format("row {}{}{}", row, names.empty() ? "" : ": ", fmt::join(names, ", "));
}

// Of rows of vectors, all the rows unless one is asked for. Of larger cells, one row's.
Panel of_tensor(const Table& with_counters, const Table& table, std::size_t column, const PlotOptions& options) {
  const Pinned& source = table.source(column);
  const Hints hints(source);
  const Shape cell = source.outline().cell();
  Panel panel{.right = hints.axis};
  panel.right.label = with_unit(hints.label.empty() ? source.name : hints.label, hints.unit);
  const std::size_t row = options.row.value_or(table.rows() - 1);
  if (options.row && row >= table.rows())
    fail(std::errc::result_out_of_range, "there is no row {}, as '{}' has {}", row, source.name, table.rows());
  if (table.rows() == 0 || count_of(cell) == 0) return panel;
  const bool whole = cell.size() == 1 && !options.row;
  const Array values = (whole ? table : table.slice(row, row + 1)).column(column).astype(DType::float64);
  panel.heat = values.reshaped({values.size() / cell.back(), cell.back()});
  if (whole) {
    panel.y.label = "row";
  } else {
    panel.note = name_of_row(with_counters, row);
    panel.square = true;
    reach_over_all_rows(panel.right, table, column, count_of(cell));
  }
  return panel;
}

Panel of_table(const Table& table, const Table& chosen) {
  Panel panel;
  std::vector<View<double>> columns;
  for (std::size_t c = 0; c < chosen.columns(); ++c) {
    if (!is_plottable(chosen.source(c))) continue;
    panel.x.categories.push_back(chosen.source(c).name);
    columns.push_back(chosen.column<double>(chosen.source(c).name));
  }
  if (columns.empty()) return panel;
  if (table.source(0).outline() == Outline{DType::string, {table.rows()}}) {
    for (const std::string_view name : View<std::string>(table.column(0))) panel.y.categories.emplace_back(name);
  } else {
    panel.y.label = "row";
  }
  std::vector<double> cells;
  cells.reserve(table.rows() * columns.size());
  bool correlations = is_matrix(table);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const View<double>& column : columns) {
      cells.push_back(column[row]);
      correlations = correlations && !(std::abs(column[row]) > 1);
    }
  }
  if (correlations) panel.right = {.min = -1, .max = 1};
  panel.heat = Array(std::move(cells)).reshaped({table.rows(), columns.size()});
  return panel;
}

}  // namespace

bool is_matrix(const Table& table) {
  if (table.rows() == 0 || table.columns() != table.rows() + 1 || table.source(0).outline().dtype != DType::string)
    return false;
  const Array names = table.column(0);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (names.cell_size() != 1 || names.text(row) != table.source(row + 1).name) return false;
  }
  return true;
}

std::vector<Panel> heat_panels(const Table& table, const PlotOptions& options) {
  const Table chosen = options.columns.empty() ? table : table.select(options.columns);
  std::vector<Panel> panels;
  for (std::size_t c = 0; c < chosen.columns(); ++c) {
    const Outline outline = chosen.source(c).outline();
    if (outline.shape.size() > 1 && is_real(outline.dtype) &&
        (!options.columns.empty() || Hints(chosen.source(c)).shown))
      panels.push_back(of_tensor(table, chosen, c, options));
  }
  if (panels.empty()) panels.push_back(of_table(table, chosen));
  return panels;
}

}  // namespace datafs::detail

// Heat maps of histograms, with a column of cells for each row.
#include <numeric>

#include "datafs/model/detail/roles.hpp"
#include "datafs/plot/detail/heat.hpp"
#include "datafs/plot/detail/scale.hpp"

namespace datafs::detail {
namespace {

// Where the edges differ from row to row, the bins are drawn onto so many strips.
constexpr std::size_t strips = 128;

// The rows of one run that have counts.
struct Histograms {
  /// Of a row that `each_row` gives for `columns`.
  std::span<const double> edges_in(const std::vector<double>& values) const {
    return columns.size() == 1 ? std::span(declared_edges) : std::span(values).subspan(bins);
  }

  Table table;
  /// That of the counts, and that of the edges unless they are declared.
  Names columns;
  std::size_t bins = 0;
  std::vector<double> declared_edges;
};

// Whether the bins are far more even on a logarithmic axis. The first may begin at 0, and the last end at infinity.
bool are_logarithmic(std::span<const double> edges) {
  if (edges.front() == 0) edges = edges.subspan(1);
  if (is_infinite(edges.back())) edges = edges.first(edges.size() - 1);
  if (edges.size() < 4 || !(edges.front() > 0)) return false;
  Extent widths, ratios;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    widths.add(edges[i] - edges[i - 1]);
    ratios.add(std::log(edges[i] / edges[i - 1]));
  }
  return widths.high / widths.low > 4 * ratios.high / ratios.low;
}

// Returns the edges that all rows share, or else those of even strips across them all. Makes `axis` logarithmic if that
// suits every row.
std::vector<double> shared_edges(const Histograms& all, Axis& axis, bool& differ) {
  std::vector<double> first;
  Extent reach;
  bool suits_log = true;
  each_row(all.table, all.columns, [&](std::size_t row, const std::vector<double>& values) {
    const std::span<const double> edges = all.edges_in(values);
    if (row != 0 && std::ranges::equal(edges, first)) return;
    if (std::ranges::adjacent_find(edges, [](double a, double b) { return !(a <= b); }) != edges.end())
      fail(std::errc::invalid_argument, "the edges of '{}' do not rise", all.columns.front());
    if (row == 0) first.assign(edges.begin(), edges.end());
    differ = row != 0;
    suits_log = suits_log && are_logarithmic(edges);
    for (const double edge : edges) reach.add(edge);
  });
  axis.log = axis.log || (suits_log && axis.min.value_or(1) > 0);
  if (!differ) return first;
  const Scale scale(axis, reach, 2, false);
  std::vector<double> edges;
  for (std::size_t i = 0; i <= strips; ++i) {
    const double part = static_cast<double>(i) / strips;
    edges.push_back(axis.log ? scale.low * std::pow(scale.high / scale.low, part)
                             : std::lerp(scale.low, scale.high, part));
  }
  return edges;
}

// The strips whose middles lie in the bin, or else the one that holds it.
RowRange strips_of_bin(const std::vector<double>& edges, double from, double to) {
  const auto strip_at = [&](double at) {
    return static_cast<std::size_t>(std::upper_bound(edges.begin() + 1, edges.end() - 1, at) - edges.begin()) - 1;
  };
  const auto nearest_edge = [&](double at) {
    const std::size_t strip = strip_at(at);
    return at < std::midpoint(edges[strip], edges[strip + 1]) ? strip : strip + 1;
  };
  if (to <= edges.front() || from >= edges.back()) return {0, 0};
  const RowRange covered{nearest_edge(from), nearest_edge(to)};
  if (covered.begin != covered.end) return covered;
  const std::size_t holder = strip_at(std::midpoint(from, to));
  return {holder, holder + 1};
}

// `numbers` are those of the rows in their run, which place them if no counter does.
Panel panel_of_histograms(Histograms all, const Roles& roles, std::vector<double> numbers, const PlotOptions& options) {
  const std::string& name = all.columns.front();
  const Hints hints(source_of(all.table, name));
  const bool is_plain = name.ends_with("/counts") || name.ends_with("/sum");
  const std::string label = is_plain ? std::string(directory_of_column(name)) : name;
  RowPlaces rows(all.table, roles);
  if (rows.places.empty()) rows.places = std::move(numbers);
  Panel panel{.x = rows.axis, .y = hints.axis, .right = {.label = "count", .floating_min = 0}};
  panel.y.label = with_unit(hints.label.empty() ? label : hints.label, hints.unit);
  if (all.table.rows() == 0) return panel;
  panel.y = overruled(panel.y, options.y_axis);
  bool differ = false;
  const std::vector<double> edges = shared_edges(all, panel.y, differ);
  const std::size_t height = edges.size() - 1;
  rows.narrow(all.table, height, options.x_axis, options.resolution);
  const std::size_t block = rows_per_block(all.table.rows(), height, options.resolution);
  const std::size_t width = (all.table.rows() + block - 1) / block;
  std::vector<double> cells(height * width, NAN);
  std::size_t failed = 0;
  each_row(all.table, all.columns, [&](std::size_t row, const std::vector<double>& values) {
    const std::span<const double> own = all.edges_in(values);
    for (std::size_t bin = 0; bin < all.bins; ++bin) {
      if (is_failed(values[bin])) ++failed;
      const RowRange lines = differ ? strips_of_bin(edges, own[bin], own[bin + 1]) : RowRange{bin, bin + 1};
      for (std::size_t line = lines.begin; line < lines.end; ++line)
        keep_extreme(cells[line * width + row / block], values[bin]);
    }
  });
  panel.heat = Array(std::move(cells)).reshaped({height, width});
  panel.heat_x = rows.cells(block);
  panel.heat_y = CellPlaces{.edges = edges};
  panel.note = joined_notes({differ ? "each row has its own bins" : "", note_on_failed_cells(failed)});
  return panel;
}

}  // namespace

std::string column_of_edges(const Table& table, const std::string& name) {
  const std::string edges =
      std::string(directory_of_column(name)) + (name.find('/') == std::string::npos ? "edges" : "/edges");
  if (last_name_of_column(name) != "counts" || !table.contains(edges)) return "";
  const Shape cell = source_of(table, name).outline().cell();
  const Outline of_edges = source_of(table, edges).outline();
  return cell.size() == 1 && is_real(of_edges.dtype) && of_edges.cell() == Shape{cell[0] + 1} ? edges : "";
}

std::vector<Panel> histograms_over_time(const Table& table, const std::string& name, const Roles& roles,
                                        const PlotOptions& options) {
  const Pinned& counts = source_of(table, name);
  Histograms all{.columns = {name}, .bins = counts.outline().cell().front()};
  if (all.bins == 0) return {Panel()};
  if (has_edges(counts)) {
    for (const Meta& edge : counts.meta()["edges"].list()) all.declared_edges.push_back(edge.as<double>());
  } else {
    all.columns.push_back(column_of_edges(table, name));
  }
  std::vector<bool> has_counts(table.rows());
  each_row(table, {name}, [&](std::size_t row, const std::vector<double>& values) {
    has_counts[row] = !std::ranges::all_of(values, [](double count) { return is_gap(count); });
  });
  Roles of_runs;
  of_runs.series = union_of(roles.runs, roles.parts);
  const Table needed = table.select(union_of(union_of(all.columns, of_runs.series), union_of(roles.outer, {roles.x})));
  const std::vector<Part> runs = parts_of(table, of_runs.series);
  Numbering found;
  for (const Part& run : runs) found.number(run.keys);
  std::vector<Panel> panels;
  for (const PlotSeries& series : named_series(found, table, of_runs, {})) {
    const Part& run = runs[series.number];
    std::vector<std::size_t> rows;
    std::vector<double> numbers;
    for (std::size_t i = 0; i < run.size; ++i) {
      if (!has_counts[run.row(i)]) continue;
      rows.push_back(run.row(i));
      numbers.push_back(static_cast<double>(i));
    }
    all.table = rows.size() == table.rows() ? needed : needed.take(rows);
    Panel& panel = panels.emplace_back(panel_of_histograms(all, roles, std::move(numbers), options));
    if (runs.size() > 1) panel.note = joined_notes({series.label, panel.note});
  }
  return panels;
}

}  // namespace datafs::detail

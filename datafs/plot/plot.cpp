#include "datafs/plot/plot.hpp"

#include "datafs/base/default_floats.hpp"
#include "datafs/plot/detail/derived_curves.hpp"
#include "datafs/plot/detail/hints.hpp"
#include "datafs/plot/detail/roles.hpp"

namespace datafs {

using namespace detail;

namespace {

// The series are the groups if there are several, and else the columns.
void name_series(Selection& selection, const std::vector<std::string>& names) {
  const bool are_groups = selection.groups.size() > 1;
  std::size_t series = are_groups ? 0 : selection.columns.size();
  // Runs of one path share their style, and their entry in the legend.
  for (RowGroup& group : selection.groups) {
    if (are_groups) series = std::max(series, group.style + 1);
    if (are_groups && group.style < names.size()) group.label = names[group.style];
  }
  if (!names.empty() && names.size() != series && !selection.columns.empty())
    fail(std::errc::invalid_argument, "the legend has {} names, but there are {} series", names.size(), series);
  for (std::size_t c = 0; !are_groups && c < std::min(names.size(), series); ++c)
    selection.columns[c].legend = names[c];
}

std::vector<Panel> panels_of(const Table& table, const PlotOptions& options) {
  const PlotKind kind = kind_for(table, options);
  if (kind == PlotKind::heat) return heat_panels(table, options);
  Selection selection = select(table, kind, options);
  name_series(selection, options.legend);
  if (selection.columns.empty() && selection.counted.empty())
    return {{.x = selection.x_axis, .note = "no column of numbers to draw"}};
  if (kind == PlotKind::scatter) return scatter_panels(selection, options);
  if (kind != PlotKind::histogram) return curve_panels(selection, options);
  std::vector<Panel> panels = histogram_panels(selection, options);
  for (const std::size_t column : selection.counted)
    panels.push_back(counted_panel(table, column, selection.groups, options));
  return panels;
}

}  // namespace

Plot plot(const Table& table, const PlotOptions& options) {
  const DefaultFloats floats;
  Plot made{options.title, panels_of(table, options)};
  for (Panel& panel : made.panels) {
    if (!options.notes) panel.note.clear();
    overrule(panel.x, options.x_axis);
    overrule(panel.y, options.y_axis);
    overrule(panel.right, options.right_axis);
    panel.references.insert(panel.references.end(), options.references.begin(), options.references.end());
  }
  for (std::size_t p = 0; p < std::min(options.y_labels.size(), made.panels.size()); ++p)
    made.panels[p].y.label = options.y_labels[p];
  if (!options.formulas.empty())
    add_formulas(made.panels, options.formulas, Roles(table, kind_for(table, options), options).x);
  return made;
}

Plot plot(Pinned node, const PlotOptions& options) {
  const std::string name = node.name.empty() ? "/" : node.name;
  return doing("plot", name, [&] {
    pass_hints_down(node);
    return plot(table(std::move(node)), options);
  });
}

Plot plot(const Dir& dir, const PlotOptions& options) {
  Pinned node = dir.pin();
  inherit_hints(node, dir.meta(".."));
  return plot(std::move(node), options);
}

}  // namespace datafs

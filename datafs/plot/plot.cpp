#include "datafs/plot/plot.hpp"

#include "datafs/base/default_floats.hpp"
#include "datafs/plot/detail/selection.hpp"

namespace datafs {

using namespace detail;

namespace {

std::vector<Panel> panels_of(const Table& table, const PlotOptions& options) {
  const PlotKind kind = kind_for(table, options);
  if (kind == PlotKind::heat) return heat_panels(table, options);
  const Selection selection = select(table, kind, options);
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
    overrule(panel.x, options.x_axis);
    overrule(panel.y, options.y_axis);
    overrule(panel.right, options.right_axis);
    panel.references.insert(panel.references.end(), options.references.begin(), options.references.end());
  }
  return made;
}

Plot plot(Pinned node, const PlotOptions& options) {
  const std::string name = node.name.empty() ? "/" : node.name;
  return doing("plot", name, [&] {
    pass_hints_down(node);
    return plot(table(std::move(node)), options);
  });
}

Plot plot(const Dir& dir, const PlotOptions& options) { return plot(dir.pin(), options); }

}  // namespace datafs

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
  if (selection.columns.empty()) return {{.x = selection.x_axis, .note = "no column of numbers to draw"}};
  if (kind == PlotKind::scatter) return scatter_panels(selection, options);
  return kind == PlotKind::histogram ? histogram_panels(selection, options) : curve_panels(selection, options);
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

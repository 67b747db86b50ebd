#include "datafs/plot/plot.hpp"

#include "datafs/base/default_floats.hpp"
#include "datafs/plot/detail/derived_curves.hpp"
#include "datafs/plot/detail/diverged_curves.hpp"
#include "datafs/plot/detail/fitted_models.hpp"
#include "datafs/plot/detail/selection.hpp"
#include "datafs/plot/detail/svg_file.hpp"
#include "datafs/table/detail/spool.hpp"

namespace datafs {

using namespace detail;

namespace {

std::vector<Panel> panels_of(const PlotRows& rows, const Selection& level, const PlotOptions& options) {
  if (level.kind == PlotKind::scatter) return scatter_panels(rows, level, options);
  if (level.kind == PlotKind::histogram) return histogram_panels(rows, level, options);
  return curve_panels(rows, level, options);
}

void remove_notes(Panel& panel) {
  panel.note.clear();
  for (Curve& curve : panel.curves) curve.remark.clear();
}

}  // namespace

Plot detail::plot_rows(const PlotRows& rows, const PlotOptions& asked) {
  const DefaultFloats floats;
  const PlotOptions options = for_model(asked, rows.head);
  const RoleReader reader(rows.head, options);
  const PlotKind kind = reader.kind();
  Plot made{options.title};
  std::string x;
  if (kind == PlotKind::heat) made.panels = heat_panels(rows.whole(), options);
  for (const Selection& level :
       made.panels.empty() ? select(rows.head, reader, kind, options) : std::vector<Selection>()) {
    if (made.panels.empty()) x = level.roles.x;
    std::ranges::move(panels_of(rows, level, options), std::back_inserter(made.panels));
  }
  if (made.panels.empty()) made.panels.push_back({.note = "no column of numbers to draw"});
  for (Panel& panel : made.panels) {
    panel.x = overruled(panel.x, options.x_axis);
    panel.y = overruled(panel.y, options.y_axis);
    panel.right = overruled(panel.right, options.right_axis);
    panel.references.insert(panel.references.end(), options.references.begin(), options.references.end());
    cut_off_diverged_curves(panel);
    if (!options.notes) remove_notes(panel);
  }
  for (std::size_t p = 0; p < std::min(options.y_labels.size(), made.panels.size()); ++p)
    made.panels[p].y.label = options.y_labels[p];
  if (!options.model.model.empty()) add_fitted_models(made.panels, FitModel(rows.head, options.model), asked);
  add_formulas(made.panels, options.formulas, x);
  return made;
}

Plot plot(const Table& table, const PlotOptions& options) { return plot_rows(rows_of(table, options.roles), options); }

Plot plot(Pinned node, const PlotOptions& options) {
  const std::string name = node.name.empty() ? "/" : node.name;
  return doing("plot", name, [&] {
    pass_hints_down(node);
    return plot(table(std::move(node)), options);
  });
}

std::string detail::svg_file_of(const Pinned& node) {
  const SmallBudget budget;
  return to_svg(plot(node, {.resolution = SvgOptions().width}));
}

Plot plot(const Dir& dir, const PlotOptions& options) {
  Pinned node = dir.pin();
  inherit_hints(node, dir.meta(".."));
  inherit_grid_in_store(node, dir);
  return plot(std::move(node), options);
}

}  // namespace datafs

#include "datafs/query/detail/labelled_series.hpp"

#include "datafs/plot/detail/roles.hpp"
#include "datafs/query/detail/compared_runs.hpp"
#include "datafs/query/labels.hpp"

namespace datafs::detail {

PlotOptions with_labels_apart(const Table& head, PlotOptions options, std::size_t paths, const Names& units) {
  const auto may_be_a_label = [&](const std::string& name) {
    return is_text(source_of(head, name)) && !head.is_constant(head.position(name));
  };
  if (std::ranges::none_of(head.names(), may_be_a_label)) return options;
  const RoleReader reader(head, options);
  const PlotKind kind = reader.kind();
  if (kind != PlotKind::line && kind != PlotKind::errorbar && !is_of_bars(kind)) return options;
  const Roles roles = reader.roles(kind);
  Names known = union_of(union_of(roles.series, roles.runs), union_of(roles.parts, units)), drawn, labels;
  if (!roles.x_counts_rows) known = union_of(known, {roles.x});
  std::erase_if(known, [&](const std::string& name) { return !head.contains(name); });
  for (const auto& [name, is_drawn] : plottable_columns(head, options)) {
    if (is_drawn) drawn.push_back(name);
  }
  // If a mean has no other runs to go across, the labels are what it is asked of.
  const bool is_mean_of_labels = roles.pools && paths == 1 && units.empty() && count_settings(head, roles.runs) == 1;
  for (const RowLabel& label : labels_within_steps(head, drawn, known)) {
    if (label.has_held_out || !is_mean_of_labels) labels.push_back(label.column);
  }
  if (labels.empty()) return options;
  if (kind == PlotKind::line && !roles.pools) {
    options.roles.runs = union_of(roles.runs, labels);
  } else {
    options.by = union_of(roles.series, labels);
  }
  return options;
}

}  // namespace datafs::detail

#include "datafs/plot/detail/fitted_models.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/plot/detail/derived_curves.hpp"
#include "datafs/plot/detail/roles.hpp"
#include "datafs/plot/detail/selection.hpp"
#include "datafs/table/rounding.hpp"

namespace datafs::detail {
namespace {

bool is_same_column(const std::string& a, const std::string& b) {
  return a == b || a == b + "/mean" || a + "/mean" == b;
}

std::string parameters_text(const FitModel& model, const FitModel::Fit& fit) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < model.parameters().size(); ++i)
    parts.push_back(model.parameters()[i] + " = " + text_with_error(fit.found.parameters[i], fit.error_of(i)));
  if (fit.has_errors) parts.push_back(fmt::format("χ² = {:.3g} for {} dof", fit.found.sum_of_squares, fit.dof));
  if (fit.is_correlated) parts.emplace_back(fit.is_widened ? "allowing for correlated steps" : "residuals correlated");
  return fmt::format("{}", fmt::join(parts, ", "));
}

Curve fitted_curve(const Curve& points, const Axis& axis, const FitModel& of_rows, const FitOptions& options) {
  const std::string x = of_rows.inputs().front(), y = of_rows.output();
  Table drawn({{x, points.x}, {y, points.y}});
  if (!points.spread.empty())
    drawn = drawn.with_column((y.ends_with("/mean") ? stat_of(y) : y) + "/err", points.spread);
  const FitModel model(drawn, options);
  const FitModel::Fit fit = model.fit(drawn, of_rows.kind_of_rows());
  Extent across;
  for (const double one : points.x) across.add(one);
  Curve curve{.label = (points.label.empty() ? "" : points.label + ": ") + parameters_text(model, fit),
              .x = steps_across(axis, across),
              .style = points.style,
              .color = points.color,
              .right = points.right,
              .role = CurveRole::fit,
              .column = points.column};
  std::tie(curve.y, curve.spread) = model.predict(fit, Table({{x, curve.x}}));
  return curve;
}

void thin_points(Curve& curve, const Panel& panel, std::size_t resolution) {
  const Curve all = curve;
  curve.x = curve.y = curve.spread = curve.count = {};
  Thinner thinner(std::move(curve), panel.x, all.right ? panel.right : panel.y, resolution, !all.spread.empty());
  for (std::size_t i = 0; i < all.x.size(); ++i)
    thinner.add({all.x[i], all.y[i], all.spread.empty() ? NAN : all.spread[i]});
  curve = thinner.finish(panel.curves.size());
}

}  // namespace

PlotOptions for_model(PlotOptions options, const Table& head) {
  if (options.model.model.empty()) return options;
  const FitModel model(head, options.model);
  if (model.output().empty() || model.inputs().size() != 1) {
    fail(std::errc::invalid_argument,
         "a model that is drawn has one column on each side; Query::calc can make them, and `datafs fit` takes any "
         "model");
  }
  if (options.x.empty()) options.x = model.inputs().front();
  if (!is_same_column(options.x, model.inputs().front()))
    fail(std::errc::invalid_argument, "the model goes along '{}', and the plot along '{}'", model.inputs().front(),
         options.x);
  if (options.smooth != 0 || options.band == Band::sd)
    fail(std::errc::invalid_argument,
         "smoothed points and a band of sd would give the model's parameters wrong errors");
  if (options.columns.empty()) options.columns = {model.output()};
  if (options.kind == PlotKind::automatic) options.kind = options.mean ? PlotKind::errorbar : PlotKind::scatter;
  options.fit = false;
  options.resolution = 0;
  return options;
}

void add_fitted_models(std::vector<Panel>& panels, const FitModel& model, const PlotOptions& asked) {
  bool has_place = false;
  std::optional<Error> first_error;
  for (Panel& panel : panels) {
    std::vector<Curve> fitted;
    for (Curve& curve : panel.curves) {
      if (curve.role != CurveRole::data || (curve.mark != Mark::line && curve.mark != Mark::points)) continue;
      if (is_same_column(curve.column, model.output()) && panel.x.categories.empty()) {
        const std::string what = curve.label.empty() ? asked.model.model : curve.label;
        try {
          fitted.push_back(doing("fit", what, [&] { return fitted_curve(curve, panel.x, model, asked.model); }));
        } catch (const Error& error) {
          if (error.code() != std::errc::argument_out_of_domain) throw;
          if (!first_error) first_error = error;
          if (asked.notes) panel.note = joined_notes({panel.note, what + " cannot be fitted"});
        }
      }
      if (asked.resolution != 0) thin_points(curve, panel, asked.resolution);
    }
    has_place = has_place || !fitted.empty();
    panel.curves.insert(panel.curves.end(), fitted.begin(), fitted.end());
  }
  if (!has_place && first_error) throw Error(*first_error);
  if (!has_place)
    fail(std::errc::invalid_argument, "no panel shows '{}' against numbers, so the model has no place", model.output());
}

}  // namespace datafs::detail

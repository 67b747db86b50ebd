// `PlotOptions::model`.
#pragma once

#include "datafs/plot/plot.hpp"
#include "datafs/table/detail/model.hpp"

namespace datafs::detail {

/// If there is a model, it says what is drawn unless the options do, and no points are thinned out.
PlotOptions for_model(PlotOptions options, const Table& head);
/// Fits it to each series of its column, and then thins their points as `asked` says.
void add_fitted_models(std::vector<Panel>& panels, const FitModel& model, const PlotOptions& asked);

}  // namespace datafs::detail

// Curves that are computed: smoothed lines and formulas.
#pragma once

#include "datafs/plot/plot.hpp"

namespace datafs::detail {

/// As `PlotOptions::smooth` says. Its band is smoothed too, and its gaps stay.
Curve smoothed(Curve curve, double amount);

/// Across each panel's data, or between its fixed ends. `x_name` is that of the column along x, if there is one.
void add_formulas(std::vector<Panel>& panels, const std::vector<FormulaCurve>& formulas, const std::string& x_name);

}  // namespace datafs::detail

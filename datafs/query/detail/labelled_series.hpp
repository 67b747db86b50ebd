// A plot of a table in long form, such as `epoch,split,loss`, has a series for each label.
#pragma once

#include "datafs/plot/plot.hpp"

namespace datafs::detail {

/// Adds the columns of `labels_within_steps` to those that tell series apart, unless they are among `units`.
PlotOptions with_labels_apart(const Table& head, PlotOptions options, std::size_t paths,
                              const std::vector<std::string>& units = {});

}  // namespace datafs::detail
